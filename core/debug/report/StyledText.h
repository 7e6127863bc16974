#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace backstep {

/// What a piece of text is. A terminal or a theme chooses how it looks.
enum class TextStyle : std::uint8_t { Plain, Name, Muted, Heading, Forward, Backward, Problem };

/// Lines of text for a fixed-width font. It holds no markup, so users' names stay text.
struct StyledText {
    struct Span {
        std::string text;
        TextStyle style = TextStyle::Plain;
    };

    std::vector<Span> spans;

    StyledText& add(std::string text, TextStyle style = TextStyle::Plain)
    {
        spans.push_back({std::move(text), style});
        return *this;
    }
    StyledText& add(const StyledText& other)
    {
        spans.insert(spans.end(), other.spans.begin(), other.spans.end());
        return *this;
    }
    std::string plain() const
    {
        std::string text;
        for (const Span& span : spans)
            text += span.text;
        return text;
    }
};

} // namespace backstep
