#pragma once

#include "core/project/file/Autosave.h"

#include <QFrame>

class QLabel;

namespace backstep::ui {

class ProjectFiles;

/// Offers the unsaved work that crashes have left behind, the newest first.
class RecoveryBar : public QFrame {
    Q_OBJECT

public:
    explicit RecoveryBar(ProjectFiles& files);

    /// Shows the bar if there is any.
    void offer();

private:
    /// Whether the copy on offer is still there, and no other window has taken it.
    bool isStillOnOffer();

    QLabel* m_label;
    Recoverable m_offered;
};

} // namespace backstep::ui
