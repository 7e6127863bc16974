#pragma once

#include "core/runtime/machine/Position.h"
#include "ui/source/Highlighter.h"

#include <QPlainTextEdit>

#include <set>

namespace backstep::ui {

/// Highlighted text, with line numbers and marks in a gutter. Lines count from 1, and 0 is none.
class CodeView : public QPlainTextEdit {
    Q_OBJECT

public:
    struct Marks {
        /// The line that has just run. Its arrow points the way that the pass goes.
        int current = 0;
        Pass pass = Pass::Forward;
        int selected = 0;
        std::set<int> faults;
        std::set<int> breakpoints;
        /// The lines that have nodes, whose numbers are drawn brighter.
        std::set<int> runnable;

        bool operator==(const Marks&) const = default;
    };

    CodeView();

    void setCode(const QString& text, Language language);
    void setMarks(const Marks& marks);
    const Marks& marks() const { return m_marks; }
    /// Scrolls to it unless it is in view.
    void revealLine(int line);
    /// Across the gutter and the text, in this widget.
    QRect lineRect(int line) const;

signals:
    void lineClicked(int line);
    void gutterClicked(int line);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    int lineAt(int y) const;
    void fitGutter();
    void shadeLines();
    void paintGutter();
    void paintMarks(QPainter& painter, int line, const QRectF& row) const;

    QWidget* m_gutter;
    Highlighter* m_highlighter;
    Marks m_marks;
};

} // namespace backstep::ui
