#include "ui/inspector/SliceTable.h"

#include "ui/theme/Theme.h"

#include <QAbstractItemDelegate>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>

#include <bit>
#include <cmath>

namespace backstep::ui {
namespace {

constexpr int narrowestSliceCell = 62;
constexpr int sliceRowHeight = 26;
constexpr int sliceHeadingHeight = 18;
constexpr int mostVisibleRows = 7;
constexpr int scrollBarRoom = 10;
constexpr qint64 mostCopiedCells = 100'000;

class HeatDelegate : public QAbstractItemDelegate {
public:
    using QAbstractItemDelegate::QAbstractItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& cell) const override
    {
        const QVariant element = cell.data(Qt::UserRole);
        if (!element.isValid())
            return;
        const Colors& colors = Theme::colors();
        const bool isFinite = std::isfinite(element.toDouble());
        painter->save();
        painter->setOpacity(option.state.testFlag(QStyle::State_Enabled) ? 1 : 0.35);
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(option.state.testFlag(QStyle::State_Selected) ? QPen(colors.text) : QPen(Qt::NoPen));
        painter->setBrush(cell.data(Qt::BackgroundRole).value<QColor>());
        painter->drawRoundedRect(QRectF(option.rect).adjusted(1, 1, -1, -1), 3, 3);
        painter->setFont(Theme::monoFont(11));
        painter->setPen(isFinite ? colors.text : colors.onAccent);
        painter->drawText(option.rect, Qt::AlignCenter, cell.data().toString());
        painter->restore();
    }

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*cell*/) const override
    {
        return {narrowestSliceCell, sliceRowHeight};
    }
};

} // namespace

SliceTable::SliceTable() : m_model(new SliceModel(this))
{
    QTableView::setModel(m_model);
    setItemDelegate(new HeatDelegate(this));
    setShowGrid(false);
    setCornerButtonEnabled(false);
    setSelectionMode(ContiguousSelection);
    setTabKeyNavigation(false);
    for (QHeaderView* header : {horizontalHeader(), verticalHeader()}) {
        header->setSectionResizeMode(QHeaderView::Fixed);
        header->setSectionsClickable(false);
        header->setHighlightSections(false);
    }
    horizontalHeader()->setFixedHeight(sliceHeadingHeight);
    verticalHeader()->setDefaultSectionSize(sliceRowHeight);
    verticalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
}

void SliceTable::setSlice(const Tensor& tensor, const Slice& slice, double scale)
{
    m_model->setSlice(tensor, slice, scale);
    horizontalHeader()->setVisible(tensor.count() > 1);
    verticalHeader()->setVisible(tensor.count() > 1);
    fitCells();
}

void SliceTable::fitCells()
{
    const auto roomForCells = [this] {
        return width() - (verticalHeader()->isHidden() ? 0 : verticalHeader()->sizeHint().width()) -
               (m_model->rowCount() > mostVisibleRows ? scrollBarRoom : 0);
    };
    const int narrowest = narrowestSliceCell * (m_model->holdsComplex() ? 2 : 1);
    // A power of two keeps a wrapped vector's indices easy to add up.
    m_model->setWrapWidth(
        static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(1, (width() - 40) / narrowest)))));
    const int room = roomForCells();
    const int visibleColumns = std::clamp(room / narrowest, 1, std::max(1, m_model->columnCount()));
    const int cellWidth = std::max(narrowest, room / visibleColumns);
    if (horizontalHeader()->defaultSectionSize() != cellWidth)
        horizontalHeader()->setDefaultSectionSize(cellWidth);
    const bool scrollsAcross = visibleColumns < m_model->columnCount();
    setHorizontalScrollBarPolicy(scrollsAcross ? Qt::ScrollBarAlwaysOn : Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(m_model->rowCount() > mostVisibleRows ? Qt::ScrollBarAlwaysOn : Qt::ScrollBarAlwaysOff);
    setFixedHeight(std::min(m_model->rowCount(), mostVisibleRows) * sliceRowHeight +
                   (horizontalHeader()->isHidden() ? 0 : sliceHeadingHeight) + (scrollsAcross ? scrollBarRoom : 0));
}

bool SliceTable::showsAll() const
{
    return horizontalScrollBarPolicy() == Qt::ScrollBarAlwaysOff && verticalScrollBarPolicy() == Qt::ScrollBarAlwaysOff;
}

void SliceTable::reveal(std::int64_t row, std::int64_t column)
{
    const QModelIndex cell = m_model->cellOf(row, column);
    selectionModel()->setCurrentIndex(cell, QItemSelectionModel::ClearAndSelect);
    scrollTo(cell, PositionAtCenter);
}

void SliceTable::resizeEvent(QResizeEvent* event)
{
    QTableView::resizeEvent(event);
    fitCells();
}

void SliceTable::keyPressEvent(QKeyEvent* event)
{
    if (!event->matches(QKeySequence::Copy) || !selectionModel()->hasSelection()) {
        QTableView::keyPressEvent(event);
        return;
    }
    const QItemSelectionRange range = selectionModel()->selection().front();
    if (qint64{range.width()} * range.height() > mostCopiedCells) {
        emit copyRefused();
        return;
    }
    QString text;
    for (int row = range.top(); row <= range.bottom(); ++row) {
        for (int column = range.left(); column <= range.right(); ++column)
            text += m_model->index(row, column).data(Qt::EditRole).toString() + (column < range.right() ? '\t' : '\n');
    }
    QGuiApplication::clipboard()->setText(text);
}

} // namespace backstep::ui
