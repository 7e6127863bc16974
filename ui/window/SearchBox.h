#pragma once

#include "ui/engine/Workspace.h"

#include <QLineEdit>

namespace backstep::ui {

class Table;

/// Finds nodes in every block, values and commands as the user types.
class SearchBox : public QLineEdit {
    Q_OBJECT

public:
    /// The commands are the actions in the menus of `menus`. Results are shown over `window`.
    SearchBox(Workspace& workspace, QWidget& menus, QWidget& window);

signals:
    /// The search is over, and another widget should take the focus.
    void left();

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;

private:
    struct Match {
        int rank = 0;
        QString title;
        QString detail;
        std::function<void()> choose;
    };

    void search();
    void findCommands(const QWidget& menu, const QString& path);
    void findInGraph();
    void consider(const QString& title, const QString& detail, std::function<void()> choose);
    void choose(int row);
    void finish();

    Workspace& m_workspace;
    QWidget& m_menus;
    Table* m_results;
    QStringList m_words;
    std::vector<Match> m_matches;
};

} // namespace backstep::ui
