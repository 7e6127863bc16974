#include "ui/source/CodeView.h"

#include "ui/theme/Theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QTextBlock>

namespace backstep::ui {
namespace {

constexpr int breakpointColumnWidth = 18;
constexpr int arrowColumnWidth = 14;
constexpr int spacesPerIndent = 4;

} // namespace

CodeView::CodeView() : m_gutter(new QWidget(this)), m_highlighter(new Highlighter(document()))
{
    setFont(Theme::monoFont());
    m_gutter->setFont(Theme::monoFont(11));
    m_gutter->installEventFilter(this);
    setLineWrapMode(NoWrap);
    setTabStopDistance(spacesPerIndent * fontMetrics().horizontalAdvance(' '));
    connect(this, &QPlainTextEdit::blockCountChanged, this, &CodeView::fitGutter);
    connect(this, &QPlainTextEdit::updateRequest, m_gutter, qOverload<>(&QWidget::update));
    connect(&Theme::instance(), &Theme::changed, this, &CodeView::shadeLines);
    fitGutter();
}

void CodeView::setCode(const QString& text, Language language)
{
    m_highlighter->setLanguage(language);
    m_marks = {};
    setPlainText(text);
    shadeLines();
}

void CodeView::setMarks(const Marks& marks)
{
    if (std::exchange(m_marks, marks) != marks)
        shadeLines();
}

void CodeView::revealLine(int line)
{
    const QTextBlock block = document()->findBlockByNumber(line - 1);
    const int visibleLines = viewport()->height() / fontMetrics().lineSpacing();
    const int offset = line - 1 - verticalScrollBar()->value();
    if (block.isValid() && (offset < 0 || offset >= visibleLines))
        verticalScrollBar()->setValue(line - 1 - visibleLines / 2);
}

QRect CodeView::lineRect(int line) const
{
    const QRectF row = blockBoundingGeometry(document()->findBlockByNumber(line - 1)).translated(contentOffset());
    return {0, viewport()->y() + qRound(row.top()), viewport()->geometry().right(), fontMetrics().lineSpacing()};
}

int CodeView::lineAt(int y) const
{
    const int line = cursorForPosition({0, y}).blockNumber() + 1;
    return y + viewport()->y() <= lineRect(line).bottom() + 2 ? line : 0;
}

void CodeView::fitGutter()
{
    const QString widest = QString::number(std::max(blockCount(), 10));
    const int width = breakpointColumnWidth + m_gutter->fontMetrics().horizontalAdvance(widest) + arrowColumnWidth;
    setViewportMargins(width, 0, 0, 0);
    m_gutter->setGeometry(contentsRect().left(), contentsRect().top(), width, contentsRect().height());
}

void CodeView::shadeLines()
{
    QList<QTextEdit::ExtraSelection> shades;
    const auto shade = [&](int line, const QColor& color) {
        if (const QTextBlock block = document()->findBlockByNumber(line - 1); block.isValid()) {
            shades.append({QTextCursor(block), {}});
            shades.back().format.setBackground(color);
            shades.back().format.setProperty(QTextFormat::FullWidthSelection, true);
        }
    };
    const Colors& colors = Theme::colors();
    shade(m_marks.selected, colors.hover);
    for (const int line : m_marks.faults)
        shade(line, mixColors(colors.panel, colors.nonFinite, 0.16));
    shade(m_marks.current, mixColors(colors.panel, passColor(m_marks.pass), 0.24));
    setExtraSelections(shades);
    m_gutter->update();
}

void CodeView::paintGutter()
{
    const Colors& colors = Theme::colors();
    QPainter painter(m_gutter);
    painter.setRenderHint(QPainter::Antialiasing);
    for (int line = firstVisibleBlock().blockNumber() + 1; line <= blockCount(); ++line) {
        const QRectF row(0, lineRect(line).top() - m_gutter->y(), m_gutter->width(), lineRect(line).height());
        if (row.top() > m_gutter->height())
            break;
        painter.setPen(m_marks.faults.contains(line)     ? colors.nonFinite
                       : m_marks.runnable.contains(line) ? colors.text
                                                         : colors.faintText);
        painter.drawText(row.adjusted(0, 0, -arrowColumnWidth, 0), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(line));
        paintMarks(painter, line, row);
    }
}

void CodeView::paintMarks(QPainter& painter, int line, const QRectF& row) const
{
    const double middle = row.center().y();
    const QRectF arrowColumn(row.right() - arrowColumnWidth, row.top(), arrowColumnWidth, row.height());
    if (m_marks.faults.contains(line) && line != m_marks.current)
        painter.drawText(arrowColumn, Qt::AlignCenter, "!");
    painter.setPen(Qt::NoPen);
    if (m_marks.breakpoints.contains(line)) {
        painter.setBrush(Theme::colors().nonFinite);
        painter.drawEllipse(QPointF(breakpointColumnWidth / 2.0 + 1, middle), 4.5, 4.5);
    }
    if (line == m_marks.current) {
        const double x = arrowColumn.center().x() + 1;
        const double tip = m_marks.pass == Pass::Forward ? 3.5 : -3.5;
        painter.setBrush(passColor(m_marks.pass));
        painter.drawPolygon(QPolygonF({{x - 4.5, middle - tip}, {x + 4.5, middle - tip}, {x, middle + tip}}));
    }
}

bool CodeView::eventFilter(QObject* watched, QEvent* event)
{
    if (watched == m_gutter && event->type() == QEvent::Paint) {
        paintGutter();
        return true;
    }
    if (watched == m_gutter && event->type() == QEvent::MouseButtonPress) {
        if (const int line = lineAt(static_cast<QMouseEvent*>(event)->pos().y()))
            emit gutterClicked(line);
        return true;
    }
    return QPlainTextEdit::eventFilter(watched, event);
}

void CodeView::keyPressEvent(QKeyEvent* event)
{
    const bool isPlain = !isReadOnly() && (event->modifiers() & ~Qt::KeypadModifier) == Qt::NoModifier;
    if (isPlain && event->key() == Qt::Key_Tab) {
        insertPlainText(QString(spacesPerIndent, ' '));
    } else if (isPlain && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)) {
        const QString before = textCursor().block().text().left(textCursor().positionInBlock());
        const auto indent = std::ranges::find_if(before, [](QChar each) { return each != ' '; }) - before.begin();
        insertPlainText('\n' + QString(indent + (before.endsWith('{') ? spacesPerIndent : 0), ' '));
        ensureCursorVisible();
    } else {
        QPlainTextEdit::keyPressEvent(event);
    }
}

void CodeView::mouseReleaseEvent(QMouseEvent* event)
{
    QPlainTextEdit::mouseReleaseEvent(event);
    if (const int line = lineAt(event->pos().y());
        line > 0 && event->button() == Qt::LeftButton && !textCursor().hasSelection())
        emit lineClicked(line);
}

void CodeView::resizeEvent(QResizeEvent* event)
{
    QPlainTextEdit::resizeEvent(event);
    fitGutter();
}

} // namespace backstep::ui
