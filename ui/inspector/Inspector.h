#pragma once

#include "ui/editing/Editor.h"

#include <QWidget>

class QLabel;

namespace backstep::ui {

class ElidedLabel;
class Facts;
class PropertyForm;
class Table;
class TensorView;

/// The selection, or else the current node: its attributes, operands and results, and one of those in full.
class Inspector : public QWidget {
    Q_OBJECT

public:
    explicit Inspector(Editor& editor);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Port {
        const Value* value = nullptr;
        bool isResult = false;
    };

    void refresh();
    void showNode(const Node* node);
    void showPorts();
    void fitPorts();
    std::optional<ValueId> defaultValue() const;

    Workspace& m_workspace;
    const Node* m_node = nullptr;
    std::vector<Port> m_ports;

    ElidedLabel* m_title;
    QLabel* m_subtitle;
    PropertyForm* m_form;
    Facts* m_attributes;
    Table* m_portTable;
    TensorView* m_tensor;
};

} // namespace backstep::ui
