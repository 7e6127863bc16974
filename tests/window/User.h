#pragma once

#include "tests/support/Suite.h"
#include "ui/window/MainWindow.h"

#include <QTemporaryDir>

class QAbstractItemView;
class QLineEdit;
class QMimeData;
class QTreeWidget;

namespace backstep {
class GraphView;
}

namespace backstep::test {

/// The path of a model in tests/data/window.
QString windowModel(const QString& name);

/// Sits at a new window, with blank settings, and works it with the mouse and the keys.
/// Each action returns once the engine has nothing left to do.
class User {
public:
    explicit User(const QString& source = {}, const QString& deviceName = "cpu", std::vector<std::string> inputs = {});

    ui::MainWindow& window() { return *m_window; }
    ui::Workspace& workspace() { return m_window->workspace(); }
    GraphView& canvas();
    const Graph& graph() { return *workspace().graph(); }
    /// Closes the window and opens another, with the settings that it left.
    void relaunch();
    void settle();

    template <typename Widget>
    Widget& find(const QString& name = {}, const QString& dock = {})
    {
        const QObject* parent = dock.isEmpty() ? m_window : &panel(dock);
        Widget* widget = name.isEmpty() ? parent->findChild<Widget*>() : parent->findChild<Widget*>(name);
        if (!widget)
            qFatal("There is no %s '%s'", Widget::staticMetaObject.className(), qPrintable(name));
        return *widget;
    }
    /// Clicks the dock's tab if it is behind another.
    QWidget& panel(const QString& dock);

    void press(const QKeySequence& keys, int times = 1);
    /// Does not wait for the engine.
    void pressAndGoOn(const QKeySequence& keys);
    void click(QWidget& widget, const QPoint& point = {});
    void clickButton(const QString& name, const QString& dock = {});
    void clickRow(QTreeWidget& list, int row, int column = 0);
    void clickOnCanvas(const std::string& nodeName);
    /// Replaces its text, and presses Return.
    void enter(QLineEdit& field, const QString& text);
    /// Into whatever has the focus, and then Return.
    void type(const QString& text);
    void command(const QString& line);
    /// Opens the chooser's menu, and clicks the entry that begins with `text`.
    void choose(const QString& chooser, const QString& text, const QString& dock = {});
    /// Answers the open file dialog with a file of the user's folder, whose path it returns.
    QString answerFileDialog(const QString& name);
    /// Answers the question about unsaved changes with the button that has this text.
    void answerPrompt(const QString& button);
    /// Runs a menu's command through the search box.
    void search(const QString& text);
    /// Types over a field of the inspector.
    void setProperty(const QString& name, const QString& text);
    void drop(const QStringList& paths);
    void drop(const QMimeData& dragged, QWidget& widget, const QPoint& point);
    /// Moves the pointer over the canvas. Points are in its viewport.
    void pointAt(const QPoint& point);
    void drag(const QPoint& from, const QPoint& to);

    NodeId nodeId(const std::string& name);
    ValueId valueId(const std::string& name);
    /// "backward 4,1 sqrt"
    QString place();
    QString status();
    /// The message of a notice bar, if it is on show.
    QString notice(const QString& bar);
    /// The cells of the inspector's table, row by row.
    std::vector<double> inspected();
    /// Runs to the end, and reads an input's gradient in the inspector.
    std::vector<double> gradientOf(const std::string& input);
    QString path(const QString& name) const { return m_folder.filePath(name); }

    /// Goes over to another window, which stays its own. Without one, back to the first.
    void turnTo(ui::MainWindow* other = nullptr);

private:
    void launch();

    QTemporaryDir m_folder;
    std::unique_ptr<ui::MainWindow> m_firstWindow;
    ui::MainWindow* m_window = nullptr;
};

} // namespace backstep::test
