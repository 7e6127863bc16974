#pragma once

#include <QColor>
#include <QFont>
#include <QObject>

namespace backstep {

enum class Pass : std::uint8_t;

/// The colours of one theme, by role.
struct Colors {
    // Surfaces, from the back to the front.
    QColor canvas; ///< Also text fields and the status bar.
    QColor frame;  ///< Inside a loop's frame; also the timeline.
    QColor panel;
    QColor raised; ///< Nodes and buttons.
    QColor hover;
    QColor border;
    QColor strongBorder;

    QColor text;
    QColor mutedText;
    QColor faintText;
    QColor wire;

    QColor accent; ///< Selection, links, the main button.
    QColor onAccent;
    QColor forward;
    QColor backward;
    QColor control; ///< Loops, branches and carried values.
    QColor data;    ///< Inputs and outputs.
    QColor warning;
    /// NaN and Inf, failures and breakpoints. Never without a mark or a word beside it.
    QColor nonFinite;

    static const Colors& dark();
    static const Colors& light();

    /// For the `index`th curve of a plot. Never the red of `nonFinite`.
    QColor series(int index) const;
};

/// `from` at 0, `to` at 1.
QColor mixColors(const QColor& from, const QColor& to, double amount);
QColor withAlpha(QColor color, double alpha);
QColor passColor(Pass pass);

/// The application's look. It needs a QGuiApplication, whose palette it reads and never sets.
class Theme : public QObject {
    Q_OBJECT

public:
    enum class Mode : std::uint8_t { System, Light, Dark };

    static Theme& instance();
    /// Those of the current theme.
    static const Colors& colors();

    /// Inter. Sizes are in device-independent pixels.
    static QFont font(int pixelSize = 13, QFont::Weight weight = QFont::Normal);
    /// DejaVu Sans Mono.
    static QFont monoFont(int pixelSize = 12);

    Mode mode() const { return m_mode; }
    void setMode(Mode mode);
    bool isDark() const { return m_isDark; }

signals:
    void changed();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    explicit Theme(QObject* parent);
    void resolve();

    Mode m_mode = Mode::System;
    bool m_isDark = true;
};

} // namespace backstep
