#pragma once

#include "ui/editing/Editor.h"

#include <QWidget>

class QVBoxLayout;

namespace backstep::ui {

/// What is wrong, a card for each thing: problems of an unfinished graph, the gradient check, and what `diagnose` says.
class Findings : public QWidget {
    Q_OBJECT

public:
    explicit Findings(Editor& editor);

signals:
    void remedyChosen(const backstep::Edit& remedy);

private:
    void refresh();
    void say(const QString& text, const char* role);
    /// Gives the card's layout, for the rest of its contents.
    QVBoxLayout& addCard(const QString& name, const QString& title, bool isFault);
    void addIntroduction();
    void addProblems(const std::vector<Problem>& problems);
    void addGradientReport(const GradientReport& report);
    void addDiagnosis(const Diagnosis& diagnosis);
    void addFinding(const Finding& finding, bool isFault);

    Editor& m_editor;
    Workspace& m_workspace;
    QVBoxLayout* m_cards;
};

} // namespace backstep::ui
