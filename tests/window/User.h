#pragma once

#include "tests/support/Suite.h"
#include "ui/window/MainWindow.h"

#include <QTemporaryDir>

class QAbstractItemView;
class QLineEdit;
class QTreeWidget;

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
    /// Closes the window and opens another, with the settings that it left.
    void relaunch();
    void settle();

    template <typename Widget>
    Widget& find(const QString& name = {}, const QString& dock = {})
    {
        const QObject* parent = dock.isEmpty() ? m_window.get() : &panel(dock);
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
    void command(const QString& line);
    /// Opens the chooser's menu, and clicks the entry that begins with `text`.
    void choose(const QString& chooser, const QString& text, const QString& dock = {});
    /// Answers the open file dialog with a file of the user's folder, whose path it returns.
    QString answerFileDialog(const QString& name);
    void drop(const QStringList& paths);

    NodeId nodeId(const std::string& name);
    ValueId valueId(const std::string& name);
    /// "backward 4,1 sqrt"
    QString place();
    QString status();
    /// The message of a notice bar, if it is on show.
    QString notice(const QString& bar);
    /// The cells of the inspector's table, row by row.
    std::vector<double> inspected();
    QString path(const QString& name) const { return m_folder.filePath(name); }

private:
    void launch();

    QTemporaryDir m_folder;
    std::unique_ptr<ui::MainWindow> m_window;
};

} // namespace backstep::test
