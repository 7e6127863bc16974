#include "ui/window/StartPage.h"

#include "core/formats/Model.h"
#include "ui/files/RecentFiles.h"
#include "ui/theme/Format.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"

#include <QFileInfo>

namespace backstep::ui {
namespace {

void addSource(Table& list, const QString& source, const QString& name, const QString& detail)
{
    const int row = list.topLevelItemCount();
    list.setRowCount(row + 1);
    list.setCell(row, 0, name);
    list.setDetail(row, detail);
    list.topLevelItem(row)->setData(0, Qt::UserRole, source);
    list.topLevelItem(row)->setToolTip(0, plainToolTip(detail));
}

} // namespace

StartPage::StartPage() : m_dropTarget(new QFrame)
{
    setRole(*this, "canvas");
    setDragOver(false);
    QToolButton* browse = makeButton(tr("Open a model…"), "primary");
    connect(browse, &QToolButton::clicked, this, &StartPage::browseRequested);
    QToolButton* create = makeButton(tr("New, on an empty canvas"), "secondary");
    create->setObjectName("new");
    connect(create, &QToolButton::clicked, this, &StartPage::createRequested);
    QVBoxLayout* target = makeColumn(m_dropTarget, {16, 26, 16, 26}, 10);
    target->addLayout(makeRow({nullptr, browse, create, nullptr}));
    target->addWidget(makeLabel(tr("or drop a project or an ONNX, PyTorch or TensorFlow model here, with its inputs as "
                                   ".npz or .safetensors"),
                                "muted"),
                      0, Qt::AlignHCenter);

    auto* examples = new Table({QString()});
    examples->setObjectName("examples");
    for (const Example& example : listExamples()) {
        addSource(*examples, QString::fromStdString(std::string(examplePrefix) + example.name),
                  QString::fromStdString(example.name),
                  QString::fromStdString(example.description).section(". ", 0, 0));
    }
    setFocusProxy(examples);
    auto* recent = new Table({QString()}, tr("The models that you open will be listed here."));
    recent->setObjectName("recent");
    for (const QString& path : recentFiles())
        addSource(*recent, path, QFileInfo(path).fileName(), QFileInfo(path).path());
    QHBoxLayout* lists = makeRow({}, {}, 20);
    lists->addLayout(makeList(tr("Examples"), examples), 2);
    lists->addLayout(makeList(tr("Recent"), recent), 1);

    auto* sheet = new QWidget;
    sheet->setMaximumSize(900, 610);
    QVBoxLayout* column = makeColumn(sheet, {24, 16, 24, 16}, 6);
    column->addWidget(makeLabel("Backstep", "hero"));
    column->addWidget(makeLabel(
        tr("Step through a tensor program, forwards and backwards, to the trip where its gradient went wrong."),
        "muted"));
    column->addSpacing(16);
    column->addWidget(m_dropTarget);
    column->addSpacing(16);
    column->addLayout(lists, 1);
    (new QHBoxLayout(this))->addWidget(sheet);
}

QLayout* StartPage::makeList(const QString& title, Table* list)
{
    list->setHeaderHidden(true);
    list->setSelectionMode(QAbstractItemView::SingleSelection);
    list->viewport()->setCursor(Qt::PointingHandCursor);
    setRole(*list, "card");
    const auto choose = [this](QTreeWidgetItem* item) { emit sourceChosen(item->data(0, Qt::UserRole).toString()); };
    connect(list, &QTreeWidget::itemClicked, this, choose);
    connect(list, &QTreeWidget::itemActivated, this, choose);
    return makeColumn(nullptr, {}, 8, {makeLabel(title, "heading"), list});
}

void StartPage::setDragOver(bool isOver)
{
    setRole(*m_dropTarget, isOver ? "activeDropTarget" : "dropTarget");
}

} // namespace backstep::ui
