#pragma once

#include "ui/editing/Editor.h"
#include "ui/inspector/Properties.h"

#include <QWidget>

class QGridLayout;
class QLabel;
class QLineEdit;

namespace backstep::ui {

/// A field for each property of the selection. Return, or leaving the field, makes the edit; Esc gives it up.
class PropertyForm : public QWidget {
    Q_OBJECT

public:
    explicit PropertyForm(Editor& editor);

    /// Whether it shows the attributes of the selected node.
    bool coversNode() const;

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Row {
        QLabel* label = nullptr;
        QLineEdit* field = nullptr;
    };

    void refresh();
    void addRow();
    void commit(int row);

    Editor& m_editor;
    QGridLayout* m_grid;
    QLabel* m_mistake;
    /// Rows are reused, so that the focus survives an edit. Those beyond the properties are hidden.
    std::vector<Row> m_rows;
    std::vector<Property> m_properties;
    Selection m_shown;
};

} // namespace backstep::ui
