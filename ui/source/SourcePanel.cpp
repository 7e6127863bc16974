#include "ui/source/SourcePanel.h"

#include "core/debug/report/SourceLines.h"
#include "ui/source/CodeView.h"
#include "ui/source/StackBar.h"
#include "ui/widgets/Widgets.h"

#include <QMenu>
#include <QScrollBar>

namespace backstep::ui {
namespace {

/// The file that the first output came from, which is most likely the user's own.
std::string mainSourceFile(const Graph& graph)
{
    const std::vector<Value*>& outputs = graph.root()->outputs();
    const std::string file = outputs.empty() ? std::string() : sourceFileOf(outputs.front()->node());
    return file.empty() && !graph.sources().empty() ? graph.sources().begin()->first : file;
}

} // namespace

SourcePanel::SourcePanel(Workspace& workspace)
    : m_workspace(workspace),
      m_view(new CodeView),
      m_stack(new StackBar),
      m_chooser(makeChooser([this](QMenu& menu) { fillFileMenu(menu); }))
{
    m_view->setReadOnly(true);
    m_view->setMinimumHeight(40);
    m_chooser->setObjectName("fileChooser");
    m_chooser->setToolTip(tr("The file to show"));
    makeColumn(this, {4, 0, 0, 0}, 0, {m_stack, m_view});
    connect(m_stack, &StackBar::frameChosen, this, &SourcePanel::revealFrame);
    connect(m_view, &CodeView::lineClicked, this, &SourcePanel::selectLine);
    connect(m_view, &CodeView::gutterClicked, this, &SourcePanel::toggleBreakpoint);
    connect(&workspace, &Workspace::documentChanged, this, &SourcePanel::showDocument);
    connect(&workspace.analyses(), &Analyses::diagnosisChanged, this, &SourcePanel::showMarks);
    connect(&workspace, &Workspace::selectionChanged, this, [this] { reveal(selectedNode()); });
    connect(&workspace, &Workspace::stateChanged, this, [this] {
        const bool hasMoved = std::exchange(m_lastCurrent, currentNode()) != currentNode();
        // The bar stays during a run, so that the text does not jump at every step.
        if (hasMoved && !m_workspace.state().isUnderWay)
            m_stack->showStackOf(currentNode());
        reveal(hasMoved ? currentNode() : nullptr);
    });
}

void SourcePanel::showEvent(QShowEvent* /*event*/)
{
    if (!m_workspace.graph())
        return;
    if (!m_listing)
        showFile(m_file);
    reveal(selectedNode() ? selectedNode() : currentNode());
}

void SourcePanel::fillFileMenu(QMenu& menu)
{
    const auto addChoice = [&](const QString& text, const std::string& file) {
        addMenuChoice(menu, text, file == m_file, [this, file] { showFile(file); });
    };
    for (const auto& source : m_workspace.graph()->sources())
        addChoice(literalText(source.first), source.first);
    menu.addSeparator();
    addChoice(tr("Graph text"), {});
}

void SourcePanel::showDocument()
{
    const Graph& graph = *m_workspace.graph();
    const bool isEdited = m_workspace.document().isEdited;
    if (!isEdited || (!m_file.empty() && !graph.sources().contains(m_file)))
        m_file = mainSourceFile(graph);
    m_listing.reset();
    m_lastCurrent = nullptr;
    m_stack->showStackOf(nullptr);
    m_chooser->setVisible(!graph.sources().empty());
    if (!isVisible())
        return;
    const int scrolled = m_view->verticalScrollBar()->value();
    showFile(m_file);
    if (isEdited)
        m_view->verticalScrollBar()->setValue(scrolled);
}

void SourcePanel::showFile(const std::string& file)
{
    m_file = file;
    m_listing = Listing::of(*m_workspace.graph(), m_file);
    m_view->setCode(m_listing->text, m_listing->language);
    const QString name = m_file.empty() ? tr("Graph text") : literalText(m_file).section('/', -1);
    m_chooser->setText(withoutMnemonics(fontMetrics().elidedText(name, Qt::ElideMiddle, 110)));
    showMarks();
    if (!m_file.empty() && !m_listing->lines.empty())
        m_view->revealLine(m_listing->lines.begin()->second);
}

void SourcePanel::reveal(const Node* node)
{
    if (!m_listing || !isVisible())
        return;
    // If the user has chosen the graph's text, the panel does not switch to a source file.
    if (const std::string file = sourceFileOf(node); !file.empty() && !m_file.empty() && file != m_file)
        showFile(file);
    showMarks();
    m_view->revealLine(m_listing->lineOf(node));
}

void SourcePanel::revealFrame()
{
    const std::optional<SourceLine> frame = m_stack->chosenFrame();
    if (!frame)
        return;
    if (frame->file != m_file)
        showFile(std::string(frame->file));
    showMarks();
    m_view->revealLine(frame->line);
}

void SourcePanel::showMarks()
{
    if (!m_listing)
        return;
    const std::optional<SourceLine> frame = currentNode() ? m_stack->chosenFrame() : std::nullopt;
    CodeView::Marks marks{.current = frame && frame->file == m_file ? frame->line : m_listing->lineOf(currentNode()),
                          .pass = m_workspace.snapshot() ? m_workspace.snapshot()->position.pass : Pass::Forward,
                          .selected = m_listing->lineOf(selectedNode()),
                          .runnable = m_listing->runnable};
    for (const auto& [node, title] : m_workspace.faults())
        marks.faults.insert(m_listing->lineOf(m_workspace.graph()->node(node)));
    for (const auto& [number, breakpoint] : m_workspace.state().breakpoints) {
        if (breakpoint.enabled)
            marks.breakpoints.insert(lineOf(breakpoint));
    }
    m_view->setMarks(marks);
}

const Node* SourcePanel::selectedNode() const
{
    const Selection& selection = m_workspace.selection();
    if (selection.node)
        return m_workspace.graph()->node(*selection.node);
    return selection.value ? m_workspace.graph()->value(*selection.value)->node() : nullptr;
}

const Node* SourcePanel::currentNode() const
{
    const Snapshot* snapshot = m_workspace.snapshot();
    if (!snapshot || m_workspace.state().isUnderWay)
        return nullptr;
    const Node* node = m_workspace.currentNode();
    return node ? node : placeOf(*m_workspace.graph(), snapshot->position).block->owner();
}

int SourcePanel::lineOf(const Breakpoint& breakpoint) const
{
    if (breakpoint.isForLine && breakpoint.node && !m_file.empty() && m_workspace.graph()->node(*breakpoint.node)) {
        const SourceLine line = backstep::lineOf(*m_workspace.graph(), breakpoint);
        return line.file == m_file ? line.line : 0;
    }
    const auto found = breakpoint.node ? m_listing->lines.find(*breakpoint.node) : m_listing->lines.end();
    return found == m_listing->lines.end() ? 0 : found->second;
}

void SourcePanel::selectLine(int line)
{
    std::vector<NodeId> ids;
    std::vector<NodeId> folded;
    // The last is the one that gives the line's result, so the inspector should show that one.
    for (const Node* node : m_listing->nodesAt(*m_workspace.graph(), line)) {
        std::vector<NodeId>& list = m_workspace.skippedNodes().contains(node->id()) ? folded : ids;
        list.insert(list.begin(), node->id());
    }
    m_workspace.select(Selection::ofNodes(ids.empty() ? folded : ids));
}

void SourcePanel::toggleBreakpoint(int line)
{
    std::vector<int> numbers;
    for (const auto& [number, breakpoint] : m_workspace.state().breakpoints) {
        if (lineOf(breakpoint) == line)
            numbers.push_back(number);
    }
    const std::vector<const Node*> nodes = m_listing->nodesAt(*m_workspace.graph(), line);
    if (!numbers.empty()) {
        m_workspace.debugger().edit([numbers](Session& session) {
            for (const int number : numbers) {
                if (session.breakpoints().contains(number))
                    session.removeBreakpoint(number);
            }
        });
    } else if (m_listing->runnable.contains(line) && !m_file.empty()) {
        m_workspace.debugger().edit([file = m_file, line](Session& session) {
            session.addBreakpoint(breakpointAtLine(session.graph(), file, line));
        });
    } else if (!nodes.empty() && nodes.front()->op() != op::Constant) {
        m_workspace.debugger().toggleBreakpoint(nodes.front()->id());
    }
}

} // namespace backstep::ui
