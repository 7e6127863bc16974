#include "ui/canvas/edit/Prompt.h"

#include "ui/theme/Theme.h"

#include <QCoreApplication>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPainter>

#include <algorithm>

namespace backstep::canvas {
namespace {

constexpr int PromptWidth = 500;
constexpr int RenameWidth = 200;
constexpr int PromptLineHeight = 34;
constexpr int PromptRowHeight = 26;
constexpr int MostPromptRows = 8;
constexpr int PromptPadding = 5;
constexpr int PromptTitleWidth = 104;

} // namespace

Prompt::Prompt(std::function<void(const Edit&)> onChosen, QWidget* view)
    : QWidget(view), m_onChosen(std::move(onChosen)), m_line(new QLineEdit(this))
{
    m_line->setObjectName("canvasPrompt");
    m_line->setFont(Theme::font(14));
    m_line->setContextMenuPolicy(Qt::PreventContextMenu);
    m_line->installEventFilter(this);
    connect(m_line, &QLineEdit::textEdited, this, [this] { refresh(); });
    setMouseTracking(true);
    setFocusProxy(m_line);
    setFocusPolicy(Qt::ClickFocus);
    hide();
}

void Prompt::open(const QPoint& corner, const QString& placeholder, const QString& text, bool replacesText,
                  Suggest suggest)
{
    m_suggest = std::move(suggest);
    m_corner = corner;
    m_replacesText = replacesText;
    m_line->setStyleSheet("background: transparent; border: none; padding: 0; color: " + Theme::colors().text.name());
    m_line->setPlaceholderText(placeholder);
    m_line->setAccessibleName(placeholder);
    m_line->setText(text);
    refresh();
    show();
    raise();
    m_line->setFocus(Qt::OtherFocusReason);
    if (replacesText)
        m_line->selectAll();
}

void Prompt::dismiss()
{
    // Moving the focus calls this function again, so it must do nothing the second time.
    if (!std::exchange(m_suggest, {}))
        return;
    if (window()->focusWidget() == m_line)
        parentWidget()->setFocus(Qt::OtherFocusReason);
    hide();
}

void Prompt::type(QKeyEvent& event)
{
    if (!handleKey(event))
        m_line->event(&event);
}

int Prompt::shownRows() const
{
    const bool isQuiet = m_replacesText && (m_suggestions.empty() || m_suggestions[0].edit);
    return isQuiet ? 0 : std::min(static_cast<int>(m_suggestions.size()), MostPromptRows);
}

QRect Prompt::rowRect(int row) const
{
    return {PromptPadding, PromptLineHeight + PromptPadding + (row - m_firstShown) * PromptRowHeight,
            width() - 2 * PromptPadding, PromptRowHeight};
}

void Prompt::refresh()
{
    m_suggestions = m_suggest(m_line->text());
    m_firstShown = 0;
    highlight(0);
    const QSize room = parentWidget()->size();
    const int rows = shownRows();
    const auto heightOf = [](int count) {
        return PromptLineHeight + (count > 0 ? count * PromptRowHeight + 2 * PromptPadding : 0);
    };
    resize(std::min(rows > 0 ? PromptWidth : RenameWidth, room.width()), heightOf(rows));
    // It is placed as if the list were at its longest, so that the text field does not move while the list changes.
    const int tallest = heightOf(m_replacesText ? 1 : MostPromptRows);
    move(std::clamp(m_corner.x(), 0, room.width() - width()),
         std::max(std::min(m_corner.y(), room.height() - tallest), 0));
    m_line->setGeometry(11, 2, width() - 22, PromptLineHeight - 4);
}

void Prompt::highlight(int row)
{
    m_current = std::max(std::min(row, static_cast<int>(m_suggestions.size()) - 1), 0);
    m_firstShown = std::clamp(m_firstShown, m_current - MostPromptRows + 1, m_current);
    const bool hasRow = !m_suggestions.empty();
    m_line->setAccessibleDescription(hasRow ? m_suggestions[m_current].title + ": " + m_suggestions[m_current].help
                                            : QString());
    update();
}

void Prompt::choose()
{
    const std::optional<Edit> edit = m_suggestions.empty() ? std::nullopt : m_suggestions[m_current].edit;
    if (!edit && !m_suggestions.empty())
        return;
    dismiss();
    if (edit)
        m_onChosen(*edit);
}

bool Prompt::handleKey(const QKeyEvent& event)
{
    switch (event.key()) {
    case Qt::Key_Up: highlight(m_current - 1); break;
    case Qt::Key_Down: highlight(m_current + 1); break;
    case Qt::Key_PageUp: highlight(m_current - MostPromptRows); break;
    case Qt::Key_PageDown: highlight(m_current + MostPromptRows); break;
    case Qt::Key_Return:
    case Qt::Key_Enter: choose(); break;
    case Qt::Key_Escape: dismiss(); break;
    case Qt::Key_Tab:
        if (!m_replacesText && !m_suggestions.empty()) {
            m_line->setText(m_suggestions[m_current].title + u' ');
            refresh();
        }
        break;
    default: return false;
    }
    return true;
}

bool Prompt::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (event->type() == QEvent::FocusOut)
        dismiss();
    const auto* key = dynamic_cast<QKeyEvent*>(event);
    // Esc may be a shortcut of the window's.
    if (event->type() == QEvent::ShortcutOverride && key->key() == Qt::Key_Escape)
        event->accept();
    return event->type() == QEvent::KeyPress && handleKey(*key);
}

void Prompt::paintEvent(QPaintEvent* /*event*/)
{
    const Colors& colors = Theme::colors();
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(colors.accent);
    painter.setBrush(colors.raised);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8);
    if (shownRows() > 0)
        painter.fillRect(1, PromptLineHeight - 1, width() - 2, 1, colors.strongBorder);
    const auto write = [&](const QRect& area, const QString& text, const QFont& font, const QColor& color) {
        const QString shown = QFontMetrics(font).elidedText(text, Qt::ElideRight, area.width());
        painter.setFont(font);
        painter.setPen(color);
        painter.drawText(area, Qt::AlignVCenter | Qt::TextSingleLine, shown);
        return QFontMetrics(font).horizontalAdvance(shown);
    };
    for (int row = m_firstShown; row < m_firstShown + shownRows(); ++row) {
        const Suggestion& suggestion = m_suggestions[row];
        if (row == m_current && suggestion.edit) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(mixColors(colors.raised, colors.accent, 0.2));
            painter.drawRoundedRect(rowRect(row), 5, 5);
        }
        const QRect line = rowRect(row).adjusted(8, 0, -6, 0);
        const int used = write(line.adjusted(0, 0, -line.width() / 2, 0), suggestion.title,
                               Theme::font(13, QFont::DemiBold), colors.text);
        write(line.adjusted(std::max(used + 12, PromptTitleWidth), 0, 0, 0), suggestion.help, Theme::font(12),
              suggestion.edit ? colors.mutedText : colors.warning);
    }
}

void Prompt::mouseMoveEvent(QMouseEvent* event)
{
    for (int row = m_firstShown; row < m_firstShown + shownRows(); ++row) {
        if (rowRect(row).contains(event->pos()))
            highlight(row);
    }
}

void Prompt::mousePressEvent(QMouseEvent* event)
{
    mouseMoveEvent(event);
    if (rowRect(m_current).contains(event->pos()))
        choose();
}

void Prompt::wheelEvent(QWheelEvent* event)
{
    highlight(m_current + (event->angleDelta().y() < 0 ? 1 : -1));
}

} // namespace backstep::canvas
