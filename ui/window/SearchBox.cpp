#include "ui/window/SearchBox.h"

#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QKeyEvent>
#include <QMenu>

namespace backstep::ui {
namespace {

constexpr int mostMatches = 100;
constexpr int mostVisibleMatches = 9;
constexpr int resultsWidth = 440;

} // namespace

SearchBox::SearchBox(Workspace& workspace, QWidget& menus, QWidget& window)
    : m_workspace(workspace), m_menus(menus), m_results(new Table({QString()}, tr("Nothing matches.")))
{
    setPlaceholderText(tr("Search   Ctrl+K"));
    setToolTip(tr("Finds nodes, values and commands"));
    addAction(themedIcon("search", &Colors::mutedText), LeadingPosition);
    setFocusPolicy(Qt::ClickFocus);
    m_results->setParent(&window);
    m_results->setObjectName("searchResults");
    m_results->setHeaderHidden(true);
    m_results->setFocusPolicy(Qt::NoFocus);
    m_results->hide();
    setRole(*m_results, "popup");
    connect(this, &QLineEdit::textEdited, this, &SearchBox::search);
    connect(&workspace, &Workspace::documentChanged, this, &SearchBox::finish);
    connect(m_results, &QTreeWidget::itemClicked, this,
            [this](QTreeWidgetItem* item) { choose(m_results->indexOfTopLevelItem(item)); });
}

void SearchBox::search()
{
    m_matches.clear();
    m_words = text().split(' ', Qt::SkipEmptyParts);
    m_results->setVisible(!m_words.isEmpty());
    if (m_words.isEmpty())
        return;
    findInGraph();
    findCommands(m_menus, {});
    std::ranges::stable_sort(m_matches, {}, &Match::rank);
    m_matches.resize(std::min(countOf(m_matches), mostMatches));

    m_results->setRowCount(countOf(m_matches));
    for (int row = 0; row < countOf(m_matches); ++row) {
        m_results->setCell(row, 0, m_matches[row].title);
        m_results->setDetail(row, m_matches[row].detail);
    }
    m_results->setCurrentItem(m_results->topLevelItem(0));
    const int rows = std::min(countOf(m_matches), mostVisibleMatches);
    const QPoint corner = mapTo(m_results->parentWidget(), rect().bottomRight());
    m_results->setGeometry(std::max(0, corner.x() - resultsWidth + 1), corner.y() + 5, resultsWidth,
                           rows == 0 ? 48 : rows * m_results->sizeHintForRow(0) + 12);
    m_results->raise();
}

void SearchBox::consider(const QString& title, const QString& detail, std::function<void()> choose)
{
    const auto isIn = [&](const QString& word) {
        return title.contains(word, Qt::CaseInsensitive) || detail.contains(word, Qt::CaseInsensitive);
    };
    if (!std::ranges::all_of(m_words, isIn))
        return;
    const QString typed = m_words.join(' ');
    const std::array tests{title.compare(typed, Qt::CaseInsensitive) == 0, title.startsWith(typed, Qt::CaseInsensitive),
                           title.contains(typed, Qt::CaseInsensitive)};
    m_matches.push_back({static_cast<int>(std::ranges::count(tests, false)), title, detail, std::move(choose)});
}

void SearchBox::findCommands(const QWidget& menu, const QString& path)
{
    for (QAction* action : menu.actions()) {
        if (action->isSeparator() || !action->isEnabled() || !action->isVisible())
            continue;
        if (const QMenu* submenu = action->menu()) {
            findCommands(*submenu, (path.isEmpty() ? "" : path + " › ") + action->iconText());
        } else {
            consider(action->text().remove('&'), path + "   " + action->shortcut().toString(QKeySequence::NativeText),
                     [action] { action->trigger(); });
        }
    }
}

void SearchBox::findInGraph()
{
    const Graph* graph = m_workspace.graph();
    if (!graph)
        return;
    const DisplayNames& names = m_workspace.names();
    const auto considerValues = [&](const std::vector<Value*>& values, const QString& where) {
        for (const Value* value : values) {
            consider(QString::fromStdString(value->name()), where,
                     [this, id = value->id()] { m_workspace.select({.value = id}); });
        }
    };
    forEachNode(*graph->root(), [&](const Node& node) {
        const Provenance& origin = node.provenance();
        QStringList parts = toQStrings({node.name(), node.op(), origin.modulePath, origin.location()});
        if (const Node* owner = node.block()->owner())
            parts.append(tr("in %1").arg(names.node(*owner)));
        parts.removeAll(QString());
        parts.removeDuplicates();
        consider(names.node(node), parts.join("  ·  "), [this, id = node.id()] { m_workspace.select({.node = id}); });
    });
    considerValues(graph->root()->inputs(), tr("input or parameter"));
    forEachNode(*graph->root(), [&](const Node& node) {
        considerValues(node.outputs(), tr("value"));
        if (!node.blocks().empty())
            considerValues(node.blocks().back()->inputs(), tr("carried value"));
    });
}

void SearchBox::choose(int row)
{
    if (row < 0 || row >= countOf(m_matches))
        return;
    const std::function<void()> chosen = m_matches[row].choose;
    finish();
    chosen();
}

void SearchBox::finish()
{
    clear();
    m_matches.clear();
    m_results->hide();
    if (hasFocus())
        emit left();
}

void SearchBox::keyPressEvent(QKeyEvent* event)
{
    const int row = m_results->currentIndex().row();
    const auto moveTo = [this](int wanted) {
        if (QTreeWidgetItem* item = m_results->topLevelItem(wanted))
            m_results->setCurrentItem(item);
    };
    switch (event->key()) {
    case Qt::Key_Down: moveTo(row + 1); break;
    case Qt::Key_Up: moveTo(row - 1); break;
    case Qt::Key_Return:
    case Qt::Key_Enter: choose(row); break;
    case Qt::Key_Escape: finish(); break;
    default: QLineEdit::keyPressEvent(event);
    }
}

void SearchBox::focusOutEvent(QFocusEvent* event)
{
    if (!m_results->underMouse())
        m_results->hide();
    QLineEdit::focusOutEvent(event);
}

} // namespace backstep::ui
