#pragma once

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>
#include <QTreeWidget>

#include <functional>

class QScrollArea;

namespace backstep::ui {

// Qt's widgets, set up the one way that the window uses them. Names in a model are the user's text,
// so nothing here reads markup or mnemonics.

QLabel* makeLabel(const QString& text = {}, const char* role = "");
/// A label that wraps, and can be copied from.
QLabel* makeParagraph(const QString& text = {}, const char* role = "");
QToolButton* makeButton(const QString& text, const char* role = "");
QToolButton* makeIconButton(const QString& icon, const QString& toolTip);
/// A button that shows the current choice, and opens a menu that `fill` makes afresh each time.
QToolButton* makeChooser(std::function<void(QMenu&)> fill);
void addMenuChoice(QMenu& menu, const QString& text, bool isChosen, const std::function<void()>& choose);
/// Scrolls `content` up and down.
QScrollArea* makeScroller(QFrame* content);
QVBoxLayout* makeColumn(QWidget* parent, const QMargins& margins = {}, int spacing = 0, const QWidgetList& parts = {});
/// A null part is a gap that takes the spare room. A spacing of -1 is that of the layout around the row, or the
/// style's.
QHBoxLayout* makeRow(const QWidgetList& parts, const QMargins& margins = {}, int spacing = -1);
/// For the text of an action or a button.
QString withoutMnemonics(QString text);
/// Takes the widgets out of a layout, and deletes them.
void clearLayout(QLayout& layout);

/// A label of one line, which is elided when there is little room.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(const char* role = "");

    QSize minimumSizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

/// A flat list whose first column takes the room that the others leave.
class Table : public QTreeWidget {
public:
    /// `hint` shows while there are no rows.
    explicit Table(const QStringList& headings, QString hint = {});

    /// Keeps the rows that stay, and with them the selection and the scroll position.
    void setRowCount(int count);
    /// Aligns a column to the right, at a width that does not jump with its numbers.
    void setNumberColumn(int column, int width);
    void setCell(int row, int column, const QString& text, const QColor& color = {});
    /// A second, quieter line in the first column. Give every row one, or none.
    void setDetail(int row, const QString& text);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_hint;
};

/// Asks without blocking. `filters` are as for QFileDialog; a name to save under gets the chosen filter's extension.
void askFileToSave(QWidget* parent, const QString& title, const QStringList& filters,
                   const std::function<void(const QString&)>& chosen, const QString& suggestion = {});
void askFileToOpen(QWidget* parent, const QString& title, const QStringList& filters,
                   const std::function<void(const QString&)>& chosen);

} // namespace backstep::ui
