#include "ui/editing/Editor.h"

#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/project/editing/Edits.h"

namespace backstep::ui {

Editor::Editor(Workspace& workspace) : m_workspace(workspace)
{
    connect(&workspace, &Workspace::stateChanged, this, &Editor::keepMarks);
}

bool Editor::isModified() const
{
    const bool isAsImported = project().graph == m_importedGraph && project().arrangement.positions.empty();
    return m_history.isModified() && !isAsImported;
}

void Editor::begin(const Opened& opened, bool isUnsaved)
{
    m_history = UndoHistory(opened.project);
    ++m_projectCount;
    if (isUnsaved)
        m_history.markSaved({});
    m_source = opened.source;
    m_hasProjectFile = opened.isProjectFile;
    m_importedGraph = isUnsaved || opened.isProjectFile ? nullptr : opened.project.graph;
    m_inputRequest = opened.setup.inputs;
    m_inputFiles = {opened.files};
    m_workspace.begin(project(), opened.remarks);
    emit begun();
    emit changed();
}

void Editor::markSaved(const QString& path, Stamp saved)
{
    if (saved.project != m_projectCount)
        return;
    m_history.markSaved(saved.revision);
    m_source = path;
    m_hasProjectFile = true;
    m_importedGraph.reset();
    emit changed();
}

Setup Editor::setupForReload() const
{
    if (m_hasProjectFile)
        return {};
    Setup setup{m_inputRequest, project().device,
                [options = project().options](Project& reloaded) { reloaded.options = options; }};
    setup.inputs.seed = project().options.seed;
    return setup;
}

void Editor::apply(const Edit& edit, Selecting selecting)
{
    const Created created = m_history.apply(edit);
    publish(created);
    if (selecting == Selecting::Nothing)
        return;
    if (!created.nodes.empty())
        m_workspace.select(Selection::ofNodes(created.nodes));
    else if (!created.values.empty())
        m_workspace.select({.value = created.values.front()});
}

bool Editor::attempt(const Edit& edit)
{
    try {
        apply(edit);
        return true;
    } catch (const Error& error) {
        emit refused(error.what());
        return false;
    }
}

void Editor::undo()
{
    m_history.undo();
    publish();
}

void Editor::redo()
{
    m_history.redo();
    publish();
}

void Editor::loadInputs(const QStringList& paths)
{
    InputRequest request;
    for (const QString& path : paths)
        request.files.emplace_back(path.toStdString());
    request.isPartial = std::ranges::all_of(
        request.files, [](const std::filesystem::path& file) { return lowerCaseExtension(file) == ".npy"; });
    giveInputs(std::move(request));
}

void Editor::loadParameters(const QString& path)
{
    giveInputs({.parameterFiles = {path.toStdString()}});
}

void Editor::assignInputs(const QStringList& assignments)
{
    InputRequest request;
    for (const QString& assignment : assignments)
        request.assignments.push_back(assignment.toStdString());
    giveInputs(std::move(request));
}

void Editor::giveInputs(InputRequest request)
{
    request.seed = project().options.seed;
    m_workspace.worker().load(tr("Reading inputs"), [this, request, base = project(), before = stamp()] {
        ResolvedInputs given;
        const auto files = InputFiles::readBy([&] { given = givenInputs(base, request); });
        return [this, request, before, given, files] {
            // If the project has changed while the inputs were read, they are read again.
            if (stamp() != before) {
                giveInputs(request);
                return;
            }
            m_workspace.attempt([&] {
                m_history.apply(edits::setInputs(given.tensors));
                m_inputFiles.push_back(files);
                rememberForReload(request);
                publish({}, {given.notices});
            });
        };
    });
}

void Editor::rememberForReload(const InputRequest& request)
{
    const auto forget = [this](const std::string& name) {
        std::erase_if(m_inputRequest.assignments,
                      [&](const std::string& assignment) { return assignment.starts_with(name + '='); });
    };
    if (m_workspace.preparation().refusesInputs)
        m_inputRequest = {};
    m_inputRequest.isPartial = m_inputRequest.isPartial || request.isPartial;
    for (const std::filesystem::path& file : request.files) {
        // An assignment would override the file.
        if (!m_inputRequest.assignments.empty())
            std::ranges::for_each(readArrayNames(file), forget);
        std::erase(m_inputRequest.files, file);
        m_inputRequest.files.push_back(file);
    }
    std::ranges::copy(request.parameterFiles, std::back_inserter(m_inputRequest.parameterFiles));
    for (const std::string& assignment : request.assignments) {
        forget(assignment.substr(0, assignment.find('=')));
        m_inputRequest.assignments.push_back(assignment);
    }
}

void Editor::setLoss(const QString& valueName)
{
    RunOptions options = project().options;
    options.loss = valueName.toStdString();
    attempt(edits::setRunOptions(std::move(options)));
}

void Editor::setDevice(const QString& name)
{
    m_workspace.worker().tryDevice(name, [this, name] {
        m_history.setDevice(name.toStdString());
        publish();
    });
}

void Editor::publish(const Created& created, const InputRemarks& remarks)
{
    m_workspace.follow(project(), remarks);
    emit edited(created);
    emit changed();
}

void Editor::keepMarks()
{
    // A run in progress may have a temporary breakpoint, as for Run to Here, which must not be saved.
    const RunState& state = m_workspace.state();
    if (!state.snapshot || state.isUnderWay)
        return;
    Marks marks{.watches = state.watches};
    for (const auto& [number, breakpoint] : state.breakpoints)
        marks.breakpoints.push_back(breakpoint);
    m_history.setMarks(marks);
}

} // namespace backstep::ui
