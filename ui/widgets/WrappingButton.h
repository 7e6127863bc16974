#pragma once

#include <QAbstractButton>

namespace backstep::ui {

/// A button whose text wraps, for a sentence in a narrow panel.
class WrappingButton : public QAbstractButton {
public:
    explicit WrappingButton(const QString& text);

    QSize sizeHint() const override;
    int heightForWidth(int width) const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_label;
};

} // namespace backstep::ui
