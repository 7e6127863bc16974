#pragma once

#include "core/project/editing/Edit.h"
#include "ui/engine/Workspace.h"

namespace backstep::ui {

/// Something about the selection that the user can type over.
struct Property {
    QString name;
    QString text;
    /// It is shown while `text` is empty, and says what then applies.
    QString placeholder;
    /// Fails on text that it cannot read.
    std::function<Edit(const std::string& typed)> edit;
};

/// Of a node: its name, attributes and constant operands. Of a value: its name, and for an input its type and tensor.
/// `inference` may be null.
std::vector<Property> propertiesOf(const Project& project, const Selection& selection, const Inference* inference);

} // namespace backstep::ui
