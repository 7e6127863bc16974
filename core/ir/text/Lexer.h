#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace backstep {

struct TextToken {
    enum class Kind : std::uint8_t { End, Word, Number, String, ValueName, NodeName, Symbol };

    Kind kind = Kind::End;
    /// As written, with any sigil and quotation marks. A view of the text.
    std::string_view spelling;

    bool is(std::string_view text) const { return spelling == text; }
    bool isWordOrString() const { return kind == Kind::Word || kind == Kind::String; }
};

/// Cuts graph text into tokens as they are asked for, and places errors in it.
class TextLexer {
public:
    TextLexer(std::string_view text, std::string_view fileName);

    const TextToken& peek() const { return m_current; }
    /// The token after `peek`.
    TextToken peekSecond() const { return scan(m_current.spelling.end()); }
    TextToken next();
    bool accept(std::string_view spelling);
    TextToken expect(std::string_view spelling);
    TextToken expect(TextToken::Kind kind, std::string_view description);
    /// A word or a string, as the text it stands for.
    std::string expectWord(std::string_view description);
    /// Without sigil, quotation marks and escapes.
    std::string textOf(const TextToken& token) const;

    /// Calls `readItem` for each item up to `close`. Commas separate them, and one may follow the last.
    template <typename ReadItem>
    void readItems(std::string_view close, ReadItem readItem)
    {
        while (!accept(close)) {
            readItem();
            if (!m_current.is(close) && !accept(","))
                failExpecting("',' or '" + std::string(close) + "'");
        }
    }

    /// Fails where the text nests so deep that reading on could exhaust the stack.
    void requireDepth(int depth) const;
    [[noreturn]] void failAt(const TextToken& token, std::string_view message) const;
    [[noreturn]] void failExpecting(std::string_view description) const;

private:
    TextToken scan(const char* from) const;
    /// Of the string that `rest` begins with.
    std::size_t stringLength(std::string_view rest) const;

    std::string_view m_text;
    std::string_view m_fileName;
    TextToken m_current;
};

} // namespace backstep
