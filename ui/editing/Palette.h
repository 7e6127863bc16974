#pragma once

#include <QWidget>

class QLabel;
class QLineEdit;
class QTreeWidget;
class QTreeWidgetItem;

namespace backstep::ui {

/// The operators by family, to search and to drag onto the canvas.
class Palette : public QWidget {
    Q_OBJECT

public:
    Palette();

signals:
    /// By a double click or Return. `name` is as the canvas takes it.
    void chosen(const QString& name);

private:
    void addEntry(const QString& family, const QString& name, const QString& signature, const QString& help);
    void filter();
    void choose(const QTreeWidgetItem* item);

    QLineEdit* m_search;
    QTreeWidget* m_tree;
    QLabel* m_help;
};

} // namespace backstep::ui
