#pragma once

#include "core/base/Error.h"
#include "core/project/Project.h"

#include <filesystem>

namespace backstep {

/// A checkpoint could not be written where it belongs.
class SavingFailure : public Error {
public:
    using Error::Error;
};

/// Where `train` reads and writes its checkpoint. It never replaces the progress of another run unasked.
class CheckpointFiles {
public:
    /// `model` and `out` are MODEL and --out.
    CheckpointFiles(std::string model, std::string out, bool mayOverwrite);

    /// "NAME.KIND.backstep": beside --out, or else in the current folder and named after the model.
    std::filesystem::path beside(std::string_view kind) const;
    bool isOutACheckpoint() const;
    /// The checkpoint of this run.
    const std::filesystem::path& path() const { return m_path; }

    /// The checkpoint that --resume means, given its FILE or none. Fails unless it is one of `model`.
    Project openToResume(const std::string& file, const Project& model);
    const std::string& resumedFile() const { return m_resumed; }

    /// For a run that is sure to write its checkpoint: fails if another run's is in the way.
    void requireFree() const;
    /// Another run's checkpoint is moved aside, with a notice. Where `path` cannot be written it fails, but first tries
    /// the current and the temporary folder, and then the error names that file.
    void save(const Project& checkpoint);

private:
    /// The steps of the checkpoint at `path`, if it is one that this run must not replace.
    std::int64_t stepsInTheWay() const;
    void moveAside() const;

    std::string m_model;
    std::string m_out;
    std::filesystem::path m_path;
    std::string m_resumed;
    bool m_ownsPath;
};

} // namespace backstep
