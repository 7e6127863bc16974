#include "app/commands/CheckpointFiles.h"

#include "app/output/Console.h"
#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/project/file/ProjectFile.h"
#include "core/train/Digests.h"

namespace backstep {
namespace {

bool isThere(const std::filesystem::path& path)
{
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
}

bool areOneFile(const std::filesystem::path& left, const std::filesystem::path& right)
{
    std::error_code ignored;
    return std::filesystem::equivalent(left, right, ignored);
}

/// "run.1.backstep" for "run.backstep", with the first number that is free.
std::filesystem::path freeNameLike(const std::filesystem::path& path)
{
    for (int number = 1;; ++number) {
        std::filesystem::path name = path;
        if (!isThere(name.replace_extension(fmt::format(".{}{}", number, projectExtension))))
            return name;
    }
}

/// Whether `later` was trained from the checkpoint `start`, afresh or by resuming it.
bool goesOnFrom(const Project& later, const Project& start)
{
    if (!later.training || !later.training->model)
        return false;
    const TrainingState& state = *later.training;
    return state.model == digestOfModel(*start.graph) ||
           (state.model == start.training->model && state.steps >= start.training->steps);
}

} // namespace

CheckpointFiles::CheckpointFiles(std::string model, std::string out, bool mayOverwrite)
    : m_model(std::move(model)),
      m_out(std::move(out)),
      m_path(isOutACheckpoint() ? std::filesystem::path(m_out) : beside("checkpoint")),
      m_ownsPath(mayOverwrite)
{
}

std::filesystem::path CheckpointFiles::beside(std::string_view kind) const
{
    const std::string name = m_model.substr(m_model.starts_with(examplePrefix) ? examplePrefix.size() : 0);
    std::filesystem::path file = m_out.empty() ? std::filesystem::path(name).filename() : std::filesystem::path(m_out);
    file.replace_extension();
    if (file.extension() == ".checkpoint")
        file.replace_extension();
    return file += fmt::format(".{}{}", kind, projectExtension);
}

bool CheckpointFiles::isOutACheckpoint() const
{
    return lowerCaseExtension(m_out) == projectExtension;
}

Project CheckpointFiles::openToResume(const std::string& file, const Project& model)
{
    m_resumed = file.empty() ? m_path.string() : file;
    if (file.empty() && model.training &&
        (m_ownsPath || !isProjectFile(m_path) || !goesOnFrom(openProject(m_path.string()), model)))
        m_resumed = m_model;
    if (!isThere(m_resumed))
        fail("there is no checkpoint {} to resume from", m_resumed);
    const bool isModel = areOneFile(m_resumed, m_model);
    Project checkpoint = isModel ? model : openProject(m_resumed);
    if (!checkpoint.training)
        fail("{} is no checkpoint: it holds no state of an optimiser", m_resumed);
    if (const std::string difference = isModel ? "" : differenceOfModels(checkpoint, model); !difference.empty())
        fail("{0} is not the model that {1} was trained from: {2}. To go on with the checkpoint's own model, give {1} "
             "as "
             "MODEL",
             m_model, m_resumed, difference);
    m_ownsPath = m_ownsPath || areOneFile(m_resumed, m_path);
    return checkpoint;
}

std::int64_t CheckpointFiles::stepsInTheWay() const
{
    if (m_ownsPath || !isProjectFile(m_path))
        return 0;
    try {
        const Project other = openProject(m_path.string());
        return other.training ? other.training->steps : 0;
    } catch (const Error& error) {
        fail("{}. It may be a checkpoint; --overwrite replaces it", error.what());
    }
}

void CheckpointFiles::requireFree() const
{
    if (const std::int64_t steps = stepsInTheWay(); steps > 0)
        fail("{0} is a checkpoint after {1} steps. Give --resume{2} to go on from it, or --overwrite to replace it",
             m_path.string(), steps, m_resumed.empty() ? "" : " " + m_path.string());
}

void CheckpointFiles::moveAside() const
{
    const std::filesystem::path aside = freeNameLike(m_path);
    std::error_code failure;
    std::filesystem::rename(m_path, aside, failure);
    if (failure)
        fail("cannot move the earlier {} aside: {}", m_path.string(), failure.message());
    Console::notice(fmt::format("the checkpoint of an earlier run is now {}", aside.string()));
}

void CheckpointFiles::save(const Project& checkpoint)
{
    try {
        if (stepsInTheWay() > 0 && readFile(m_path) != encodeProject(checkpoint))
            moveAside();
        saveProject(checkpoint, m_path);
        m_ownsPath = true;
    } catch (const Error& error) {
        std::error_code ignored;
        for (const std::filesystem::path& folder :
             {std::filesystem::path(), std::filesystem::temp_directory_path(ignored)}) {
            const std::filesystem::path spare = freeNameLike(folder / m_path.filename());
            try {
                saveProject(checkpoint, spare);
            } catch (const Error&) {
                continue;
            }
            throw SavingFailure(
                fmt::format("{}\nThe checkpoint after {} steps is {} instead; --resume {} goes on from it.",
                            error.what(), checkpoint.training->steps, spare.string(), spare.string()));
        }
        throw SavingFailure(error.what());
    }
}

} // namespace backstep
