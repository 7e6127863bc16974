#pragma once

#include "ui/engine/Workspace.h"

#include <QWidget>

class QVBoxLayout;

namespace backstep::ui {

/// What `diagnose` says, a card for each finding and note.
class Findings : public QWidget {
    Q_OBJECT

public:
    explicit Findings(Workspace& workspace);

private:
    void refresh();
    QWidget* makeCard(const Finding& finding, bool isFault);

    Workspace& m_workspace;
    QVBoxLayout* m_cards;
};

} // namespace backstep::ui
