#include "ui/source/Highlighter.h"

#include "ui/theme/Theme.h"

#include <QRegularExpression>

namespace backstep::ui {
namespace {

/// The first alternative that matches names the token.
QRegularExpression tokenPattern(const QString& ownTokens, const QString& keywords)
{
    return QRegularExpression(QStringList{"(?<comment>#.*)", ownTokens, "(?<keyword>\\b(?:" + keywords + ")\\b)",
                                          R"((?<string>"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?))",
                                          R"((?<number>\b\d[\d_]*\.?\d*(?:[eE][-+]?\d+)?))",
                                          R"((?<call>[A-Za-z_]\w*(?=\()))", R"(\w+)"}
                                  .join('|'));
}

const QRegularExpression& tokensOf(Language language)
{
    static const QRegularExpression python = tokenPattern(
        R"((?<long>"""|''')|(?<label>^\s*@[\w.]+))",
        "and|as|assert|break|class|continue|def|del|elif|else|except|False|finally|for|from|global|if|import|in|is|"
        "lambda|None|nonlocal|not|or|pass|raise|return|True|try|while|with|yield");
    static const QRegularExpression graphText = tokenPattern(
        R"(%(?:[\w./]+|"(?:\\.|[^"\\])*")|(?<label>(?:@|\b(?:from|in|at) )(?:[\w./]+|"(?:\\.|[^"\\])*"(?::\d+)?)))"
        R"(|(?<gap>\bmissing\b))",
        "bir|graph|param|frozen|while|if|call|custom_gradient|cond|body|then|else|forward|backward|return|none|true|"
        "false");
    return language == Language::Python ? python : graphText;
}

QColor colorOfToken(const QRegularExpressionMatch& token)
{
    const Colors& colors = Theme::colors();
    const std::initializer_list<std::pair<const char*, QColor>> kinds = {
        {"comment", colors.mutedText}, {"label", colors.mutedText}, {"keyword", colors.control},
        {"string", colors.data},       {"number", colors.backward}, {"call", colors.accent},
        {"gap", colors.nonFinite},
    };
    for (const auto& [kind, color] : kinds) {
        if (token.hasCaptured(QString(kind)))
            return color;
    }
    return {};
}

} // namespace

Highlighter::Highlighter(QTextDocument* document) : QSyntaxHighlighter(document)
{
    connect(&Theme::instance(), &Theme::changed, this, &QSyntaxHighlighter::rehighlight);
}

void Highlighter::highlightBlock(const QString& text)
{
    // A line's state is the quote character of the long string that it leaves open, or 0.
    setCurrentBlockState(0);
    qsizetype position = previousBlockState() > 0 ? paintLongString(text, 0, 0, QChar(previousBlockState())) : 0;
    while (position < text.size()) {
        const QRegularExpressionMatch token = tokensOf(m_language).match(text, position);
        if (!token.hasMatch())
            break;
        position = token.capturedEnd();
        if (token.hasCaptured(u"long"))
            position = paintLongString(text, token.capturedStart(), position, text[position - 1]);
        else if (const QColor color = colorOfToken(token); color.isValid())
            paint(token.capturedStart(), token.capturedLength(), color);
    }
}

qsizetype Highlighter::paintLongString(const QString& text, qsizetype start, qsizetype inside, QChar quote)
{
    const qsizetype closing = text.indexOf(QString(3, quote), inside);
    const qsizetype end = closing < 0 ? text.size() : closing + 3;
    paint(start, end - start, Theme::colors().data);
    setCurrentBlockState(closing < 0 ? quote.unicode() : 0);
    return end;
}

void Highlighter::paint(qsizetype start, qsizetype length, const QColor& color)
{
    setFormat(static_cast<int>(start), static_cast<int>(length), color);
}

} // namespace backstep::ui
