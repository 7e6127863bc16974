#pragma once

#include "ui/canvas/edit/Typing.h"

#include <QWidget>

class QLineEdit;

namespace backstep::canvas {

/// A text field on the canvas, above a list of what the text may mean. It closes when it loses the focus.
class Prompt : public QWidget {
public:
    using Suggest = std::function<std::vector<Suggestion>(const QString&)>;

    Prompt(std::function<void(const Edit&)> onChosen, QWidget* view);

    /// With `replacesText`, the text begins selected and the list shows only mistakes.
    void open(const QPoint& corner, const QString& placeholder, const QString& text, bool replacesText,
              Suggest suggest);
    void dismiss();
    void type(QKeyEvent& event);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}
    void wheelEvent(QWheelEvent* event) override;

private:
    void refresh();
    void highlight(int row);
    void choose();
    bool handleKey(const QKeyEvent& event);
    int shownRows() const;
    QRect rowRect(int row) const;

    std::function<void(const Edit&)> m_onChosen;
    QLineEdit* m_line;
    Suggest m_suggest;
    QPoint m_corner;
    bool m_replacesText = false;
    std::vector<Suggestion> m_suggestions;
    int m_current = 0;
    int m_firstShown = 0;
};

} // namespace backstep::canvas
