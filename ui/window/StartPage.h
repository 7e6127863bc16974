#pragma once

#include <QFrame>

namespace backstep::ui {

class Table;

/// The first screen: a drop target, the examples and the recent files.
class StartPage : public QFrame {
    Q_OBJECT

public:
    StartPage();

    void setDragOver(bool isOver);

signals:
    void createRequested();
    void browseRequested();
    void sourceChosen(const QString& source);

private:
    QLayout* makeList(const QString& title, Table* list);

    QFrame* m_dropTarget;
};

} // namespace backstep::ui
