#include "ui/panels/Parameters.h"

#include "core/project/editing/Edits.h"
#include "core/train/Parameters.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QLineEdit>

namespace backstep::ui {

Parameters::Parameters(Editor& editor)
    : m_editor(editor),
      m_workspace(editor.workspace()),
      m_table(new Table({{}, tr("norm"), tr("gradient")}, tr("The model takes no inputs."))),
      m_replacer(new QWidget),
      m_replacement(new QLineEdit),
      m_frozen(makeButton(tr("Frozen"), "segment")),
      m_stateDict(makeButton(tr("Load a state dict…"), "link"))
{
    m_table->setNumberColumn(1, 58);
    m_table->setNumberColumn(2, 62);
    m_replacement->setPlaceholderText(tr("Replace: 3, [1,2], normal(2,8)"));
    QToolButton* load = makeIconButton("open", tr("Replace it from a .npy or .csv file"));
    m_replacer->setLayout(makeRow({m_replacement, load, m_frozen}, {10, 6, 8, 8}));
    m_frozen->setObjectName("frozen");
    m_frozen->setCheckable(true);
    m_frozen->setToolTip(tr("Training leaves a frozen parameter alone, so it is no fault if no gradient reaches it."));
    auto* top = new QWidget;
    m_filter = new QLineEdit;
    m_filter->setObjectName("keyPathFilter");
    m_filter->setPlaceholderText(tr("Key paths: encoder.*.bias"));
    m_filter->setClearButtonEnabled(true);
    makeColumn(top, {10, 2, 8, 6})->addWidget(m_filter);
    QVBoxLayout* column = makeColumn(this, {}, 0, {m_table, m_replacer});
    column->insertWidget(0, top);
    column->addLayout(makeRow({m_stateDict, nullptr}, {10, 0, 8, 4}));
    connect(m_filter, &QLineEdit::textChanged, this, &Parameters::refresh);
    m_stateDict->setObjectName("stateDict");
    connect(m_stateDict, &QToolButton::clicked, this, &Parameters::askForStateDict);

    connect(m_replacement, &QLineEdit::returnPressed, this, [this] { replaceChosen(m_replacement->text()); });
    connect(m_frozen, &QToolButton::clicked, this,
            [this](bool isFrozen) { m_editor.attempt(edits::setFrozen(chosen()->id(), isFrozen)); });
    connect(load, &QToolButton::clicked, this, [this] {
        askFileToOpen(this, tr("Replace from a file"), {tr("Arrays (*.npy *.csv)")},
                      [this](const QString& path) { replaceChosen(path); });
    });
    connect(m_table, &QTreeWidget::itemSelectionChanged, this, [this] {
        if (QTreeWidgetItem* item = m_table->selectedItems().value(0))
            m_workspace.select(
                {.value = m_workspace.graph()->root()->inputs().at(m_table->indexOfTopLevelItem(item))->id()});
    });
    connect(&m_workspace, &Workspace::documentChanged, this, &Parameters::refresh);
    connect(&m_workspace, &Workspace::selectionChanged, this, &Parameters::followSelection);
    connect(&m_workspace, &Workspace::stateChanged, this, [this] {
        if (!m_workspace.state().isUnderWay)
            refresh();
    });
    connect(&Theme::instance(), &Theme::changed, this, &Parameters::refresh);
}

void Parameters::askForStateDict()
{
    askFileToOpen(window(), tr("Load parameters"),
                  {tr("State dicts (*.pt *.pth *.safetensors *.npz)"), tr("All files (*)")},
                  [this](const QString& path) { m_editor.loadParameters(path); });
}

void Parameters::refresh()
{
    if (!m_workspace.graph())
        return;
    const Snapshot* snapshot = m_workspace.snapshot();
    const std::vector<Value*>& inputs = m_workspace.graph()->root()->inputs();
    const Tree tree = parameterTreeOf(m_editor.project());
    const auto keyPaths = [&](const Tree::Filter& filter) {
        const std::vector<std::string> paths = tree.keyPaths(Tree::Depth::Recursive, filter);
        return std::set(paths.begin(), paths.end());
    };
    constexpr std::size_t fewRows = 12;
    const std::string filter = inputs.size() > fewRows ? m_filter->text().trimmed().toStdString() : "";
    const std::set<std::string> writable = keyPaths({Tree::Kind::Tensor, true});
    const std::set<std::string> matching = keyPaths({Tree::Kind::Tensor, false, {filter, "*" + filter + "*"}});
    m_filter->parentWidget()->setVisible(inputs.size() > fewRows);
    const QSignalBlocker blocker(m_table);
    m_table->setRowCount(countOf(inputs));
    for (const Value* input : inputs) {
        const int row = input->position();
        const QString name = QString::fromStdString(input->name());
        const bool isFrozen = !writable.contains(input->name());
        const QString kind = !input->isParameter() ? tr("input") : isFrozen ? tr("frozen") : QString();
        const QString detail = describeType(m_workspace.preparation().inference.get(), snapshot, *input) + "  " + kind;
        const NormText norm = NormText::ofValue(snapshot, input->id());
        const NormText gradient = NormText::ofGradient(snapshot, input->id());
        m_table->topLevelItem(row)->setHidden(!matching.contains(input->name()) &&
                                              !name.contains(QString::fromStdString(filter), Qt::CaseInsensitive));
        m_table->setCell(row, 0, name);
        m_table->setDetail(row, detail.trimmed());
        m_table->setCell(row, 1, norm.text, norm.color);
        m_table->setCell(row, 2, gradient.text, gradient.color);
        m_table->topLevelItem(row)->setToolTip(0, plainToolTip(name + '\n' + detail));
    }
    m_stateDict->setVisible(std::ranges::any_of(inputs, &Value::isParameter));
    followSelection();
}

const Value* Parameters::chosen() const
{
    const std::optional<ValueId>& id = m_workspace.selection().value;
    const Value* value = id ? m_workspace.graph()->value(*id) : nullptr;
    return value && value->node() == m_workspace.graph()->root()->paramNode() ? value : nullptr;
}

void Parameters::followSelection()
{
    const QSignalBlocker blocker(m_table);
    m_table->setCurrentItem(chosen() ? m_table->topLevelItem(chosen()->position()) : nullptr);
    m_replacer->setVisible(chosen() != nullptr);
    m_frozen->setVisible(chosen() && chosen()->isParameter());
    m_frozen->setChecked(chosen() && chosen()->isFrozen());
}

void Parameters::replaceChosen(const QString& value)
{
    if (chosen() && !value.trimmed().isEmpty())
        m_editor.assignInputs({QString::fromStdString(chosen()->name()) + '=' + value});
}

} // namespace backstep::ui
