#include "ui/widgets/Widgets.h"

#include "ui/theme/Format.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"

#include <QEvent>
#include <QFileDialog>
#include <QHeaderView>
#include <QMenu>
#include <QPainter>
#include <QScrollArea>
#include <QStyledItemDelegate>

namespace backstep::ui {
namespace {

constexpr int detailRole = Qt::UserRole + 1;
constexpr int cellPadding = 14;

class DetailDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        if (!index.data(detailRole).isValid()) {
            QStyledItemDelegate::paint(painter, option, index);
            return;
        }
        option.widget->style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, option.widget);
        const QRect area = option.rect.adjusted(14, 3, -4, -4);
        const auto drawLine = [&](int role, const QFont& font, const QColor& color, int alignment) {
            painter->setFont(font);
            painter->setPen(color);
            painter->drawText(
                area, alignment | Qt::TextSingleLine,
                QFontMetrics(font).elidedText(index.data(role).toString(), Qt::ElideMiddle, area.width()));
        };
        painter->save();
        drawLine(Qt::DisplayRole, Theme::font(), Theme::colors().text, Qt::AlignTop);
        drawLine(detailRole, Theme::font(11), Theme::colors().mutedText, Qt::AlignBottom);
        painter->restore();
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(0, index.data(detailRole).isValid() ? 17 : 0);
    }
};

QFileDialog* makeFileDialog(QWidget* parent, const QString& title, const QStringList& filters,
                            const std::function<void(const QString&)>& chosen)
{
    auto* dialog = new QFileDialog(parent, title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setNameFilters(filters);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, chosen);
    return dialog;
}

} // namespace

QLabel* makeLabel(const QString& text, const char* role)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    setRole(*label, role);
    return label;
}

QLabel* makeParagraph(const QString& text, const char* role)
{
    QLabel* label = makeLabel(text, role);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    // Without this, one long name would widen the panel.
    label->setMinimumWidth(1);
    return label;
}

QToolButton* makeButton(const QString& text, const char* role)
{
    auto* button = new QToolButton;
    button->setText(withoutMnemonics(text));
    setRole(*button, role);
    return button;
}

QToolButton* makeIconButton(const QString& icon, const QString& toolTip)
{
    QToolButton* button = makeButton({}, "flat");
    button->setIcon(themedIcon(icon, &Colors::mutedText));
    button->setToolTip(toolTip);
    button->setAccessibleName(toolTip);
    return button;
}

QToolButton* makeChooser(std::function<void(QMenu&)> fill)
{
    QToolButton* button = makeButton({}, "chooser");
    auto* menu = new QMenu(button);
    button->setMenu(menu);
    button->setPopupMode(QToolButton::InstantPopup);
    QObject::connect(menu, &QMenu::aboutToShow, menu, [menu, fillMenu = std::move(fill)] {
        menu->clear();
        fillMenu(*menu);
    });
    return button;
}

void addMenuChoice(QMenu& menu, const QString& text, bool isChosen, const std::function<void()>& choose)
{
    QAction* action = menu.addAction(withoutMnemonics(text), &menu, choose);
    action->setCheckable(true);
    action->setChecked(isChosen);
}

QScrollArea* makeScroller(QFrame* content)
{
    auto* scroller = new QScrollArea;
    scroller->setWidgetResizable(true);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller->setWidget(content);
    return scroller;
}

QVBoxLayout* makeColumn(QWidget* parent, const QMargins& margins, int spacing, const QWidgetList& parts)
{
    auto* column = new QVBoxLayout(parent);
    column->setContentsMargins(margins);
    column->setSpacing(spacing);
    for (QWidget* part : parts)
        column->addWidget(part);
    return column;
}

QHBoxLayout* makeRow(const QWidgetList& parts, const QMargins& margins, int spacing)
{
    auto* row = new QHBoxLayout;
    row->setContentsMargins(margins);
    row->setSpacing(spacing);
    for (QWidget* part : parts) {
        if (part)
            row->addWidget(part);
        else
            row->addStretch();
    }
    return row;
}

QString withoutMnemonics(QString text)
{
    return text.replace('&', "&&").replace('\t', ' ');
}

void clearLayout(QLayout& layout)
{
    while (const std::unique_ptr<QLayoutItem> item{layout.takeAt(0)}) {
        if (QWidget* widget = item->widget()) {
            widget->hide();
            widget->deleteLater();
        }
    }
}

ElidedLabel::ElidedLabel(const char* role)
{
    setTextFormat(Qt::PlainText);
    setRole(*this, role);
}

QSize ElidedLabel::minimumSizeHint() const
{
    return {0, QLabel::minimumSizeHint().height()};
}

bool ElidedLabel::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip)
        setToolTip(sizeHint().width() > width() ? plainToolTip(text()) : QString());
    return QLabel::event(event);
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setPen(palette().color(foregroundRole()));
    painter.drawText(contentsRect(), static_cast<int>(alignment()) | Qt::TextSingleLine,
                     fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width() + 1));
}

Table::Table(const QStringList& headings, QString hint) : m_hint(std::move(hint))
{
    setHeaderLabels(headings);
    setItemDelegateForColumn(0, new DetailDelegate(this));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    header()->setStretchLastSection(false);
    header()->setSectionsMovable(false);
    header()->setMinimumSectionSize(20);
    header()->setResizeContentsPrecision(50);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
}

void Table::setRowCount(int count)
{
    while (topLevelItemCount() > count)
        delete topLevelItem(topLevelItemCount() - 1);
    QList<QTreeWidgetItem*> added;
    while (topLevelItemCount() + added.size() < count)
        added.append(new QTreeWidgetItem);
    addTopLevelItems(added);
}

void Table::setNumberColumn(int column, int width)
{
    headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    header()->setSectionResizeMode(column, QHeaderView::Fixed);
    header()->resizeSection(column, width);
}

void Table::setCell(int row, int column, const QString& text, const QColor& color)
{
    QTreeWidgetItem* item = topLevelItem(row);
    item->setText(column, text);
    // A number that is cut short would be another number.
    if (header()->sectionResizeMode(column) == QHeaderView::Fixed && !isColumnHidden(column))
        setColumnWidth(column, std::max(columnWidth(column), fontMetrics().horizontalAdvance(text) + cellPadding));
    item->setData(column, Qt::ForegroundRole, color.isValid() ? QVariant(QBrush(color)) : QVariant());
    item->setData(column, Qt::TextAlignmentRole, headerItem()->data(column, Qt::TextAlignmentRole));
}

void Table::setDetail(int row, const QString& text)
{
    topLevelItem(row)->setData(0, detailRole, text);
}

void Table::paintEvent(QPaintEvent* event)
{
    QTreeWidget::paintEvent(event);
    if (topLevelItemCount() > 0)
        return;
    QPainter painter(viewport());
    painter.setPen(Theme::colors().mutedText);
    painter.drawText(viewport()->rect().adjusted(14, 4, -14, -4), Qt::AlignCenter | Qt::TextWordWrap, m_hint);
}

void askFileToSave(QWidget* parent, const QString& title, const QStringList& filters,
                   const std::function<void(const QString&)>& chosen, const QString& suggestion)
{
    QFileDialog* dialog = makeFileDialog(parent, title, filters, chosen);
    const auto followFilter = [dialog](const QString& filter) {
        dialog->setDefaultSuffix(filter.section("*.", -1).chopped(1));
    };
    followFilter(filters.front());
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog, followFilter);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->selectFile(suggestion);
    dialog->open();
}

void askFileToOpen(QWidget* parent, const QString& title, const QStringList& filters,
                   const std::function<void(const QString&)>& chosen)
{
    QFileDialog* dialog = makeFileDialog(parent, title, filters, chosen);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
}

} // namespace backstep::ui
