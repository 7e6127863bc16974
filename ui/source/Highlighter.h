#pragma once

#include <QSyntaxHighlighter>

namespace backstep::ui {

enum class Language : std::uint8_t { Python, GraphText };

/// Colours keywords, strings, numbers, calls and comments, in the current theme.
class Highlighter : public QSyntaxHighlighter {
public:
    explicit Highlighter(QTextDocument* document);

    void setLanguage(Language language) { m_language = language; }

protected:
    void highlightBlock(const QString& text) override;

private:
    /// Colours a string in triple quotes from `start`, whose end is looked for from `inside`. Says where it ends.
    qsizetype paintLongString(const QString& text, qsizetype start, qsizetype inside, QChar quote);
    void paint(qsizetype start, qsizetype length, const QColor& color);

    Language m_language = Language::GraphText;
};

} // namespace backstep::ui
