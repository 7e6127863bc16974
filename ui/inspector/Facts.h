#pragma once

#include <QWidget>

namespace backstep::ui {

/// Rows of a quiet name at the left and its value at the right.
class Facts : public QWidget {
    Q_OBJECT

public:
    struct Fact {
        QString name;
        QString value;
        bool isFault = false;
    };

    void setFacts(std::vector<Fact> facts);
    /// Empty if there is no such row.
    QString valueOf(const QString& name) const;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<Fact> m_facts;
};

} // namespace backstep::ui
