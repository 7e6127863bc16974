#pragma once

#include <QDockWidget>

namespace backstep::ui {

class Dock;

/// A dock's title bar, which is also the tab bar of the docks that share its place.
class DockTitle : public QWidget {
    Q_OBJECT

public:
    explicit DockTitle(Dock& dock);

    /// Empty unless `dock` has a tab here.
    QRect tabRect(const QDockWidget& dock) const;
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    struct Tab {
        QDockWidget* dock = nullptr;
        QRect rect;
    };

    std::vector<Tab> tabs() const;
    bool isBeside() const;

    Dock& m_dock;
};

class Dock : public QDockWidget {
    Q_OBJECT

public:
    /// `name` is what the saved arrangement knows it by.
    Dock(const QString& name, const QString& title, QWidget* panel, QWidget* parent);

    /// Puts a control of the panel at the right of the title bar.
    void addControl(QWidget* control);
    /// Shows it, in front of those that share its place.
    void present();
    /// Presents it, and gives the keyboard to its first control.
    void enter();
};

} // namespace backstep::ui
