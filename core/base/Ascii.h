#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// <cctype> follows the user's locale, which the window and the prompt take on. In Turkish, 'I' does not become 'i'.
namespace backstep {

constexpr char lowerLetter(char character)
{
    return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
}

constexpr char upperLetter(char character)
{
    return character >= 'a' && character <= 'z' ? static_cast<char>(character - 'a' + 'A') : character;
}

constexpr bool isAsciiLetter(char character)
{
    return lowerLetter(character) != upperLetter(character);
}

/// A letter, a digit or an underscore.
constexpr bool isIdentifierCharacter(char character)
{
    return isAsciiLetter(character) || (character >= '0' && character <= '9') || character == '_';
}

constexpr bool isBeyondAscii(char character)
{
    return static_cast<unsigned char>(character) >= 0x80;
}

inline std::string lowerCased(std::string_view text)
{
    std::string lowered(text);
    std::ranges::transform(lowered, lowered.begin(), lowerLetter);
    return lowered;
}

inline bool equalsIgnoringCase(std::string_view left, std::string_view right)
{
    return std::ranges::equal(left, right, {}, lowerLetter, lowerLetter);
}

} // namespace backstep
