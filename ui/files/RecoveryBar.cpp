#include "ui/files/RecoveryBar.h"

#include "ui/files/ProjectFiles.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"

#include <QDateTime>
#include <QFileInfo>

namespace backstep::ui {

RecoveryBar::RecoveryBar(ProjectFiles& files) : m_label(makeParagraph())
{
    setRole(*this, "bar");
    QToolButton* recover = makeButton(tr("Recover"), "primary");
    QToolButton* discard = makeButton(tr("Discard"));
    QToolButton* dismiss = makeIconButton("close", tr("Ask again next time"));
    recover->setObjectName("recover");
    discard->setObjectName("discardRecovery");
    QHBoxLayout* row = makeRow({m_label, recover, discard, dismiss}, {14, 6, 8, 7});
    row->setStretchFactor(m_label, 1);
    setLayout(row);
    hide();

    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    connect(recover, &QToolButton::clicked, this, [this, &files] {
        if (isStillOnOffer()) {
            files.recover(m_offered);
            hide();
        }
    });
    connect(discard, &QToolButton::clicked, this, [this] {
        if (isStillOnOffer()) {
            discardRecoverable(m_offered);
            offer();
        }
    });
}

void RecoveryBar::offer()
{
    const std::vector<Recoverable> copies = findRecoverable(ProjectFiles::autosaveFolder());
    setVisible(!copies.empty());
    if (copies.empty())
        return;
    m_offered = copies.front();
    const QDateTime savedAt = QFileInfo(m_offered.file).lastModified();
    m_label->setText(tr("Backstep was ended with unsaved changes to %1, as of %2.")
                         .arg(m_offered.source.empty() ? tr("a new project") : QString::fromStdString(m_offered.source),
                              locale().toString(savedAt, "d MMM, HH:mm")));
}

bool RecoveryBar::isStillOnOffer()
{
    const std::filesystem::path shown = m_offered.file;
    offer();
    return !isHidden() && m_offered.file == shown;
}

} // namespace backstep::ui
