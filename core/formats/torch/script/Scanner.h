#pragma once

#include "core/formats/torch/script/Syntax.h"

namespace backstep::script {

/// The words, literals and lines that saved code and printed IR share. As in Python, a line goes on inside brackets.
class Scanner {
public:
    explicit Scanner(std::string_view text);

    /// Where the next word begins.
    std::size_t offset();
    /// The next character, or 0 at the end.
    char peek();
    bool accept(std::string_view symbol);
    void expect(std::string_view symbol);
    /// Only a whole word.
    bool acceptWord(std::string_view wanted);
    /// Letters, digits, underscores and `others`.
    std::string word(std::string_view others = {});
    /// A word before "=", which is taken too, or nothing.
    std::string acceptKeyword();
    /// A number or a string, if one comes next.
    std::optional<Expression> literal();
    /// Calls `item` for each of a list with commas, whose opening bracket has just been taken.
    void items(std::string_view closing, const std::function<void()>& item);

    bool atLineEnd();
    std::string_view restOfLine();
    /// Goes on to the next line that holds anything.
    void endLine();
    /// Of the current line, or -1 at the end.
    int indent() const { return m_indent; }

    [[noreturn]] void refuse(std::string_view expected);

    /// One level of nesting, for as long as it lives.
    class Nested {
    public:
        explicit Nested(Scanner& scanner);
        Nested(const Nested&) = delete;
        ~Nested() { --m_scanner.m_depth; }

    private:
        Scanner& m_scanner;
    };

private:
    std::size_t wordLength(std::string_view others);
    Expression realOrComplex();
    Expression number();
    Expression quoted();
    char escaped();
    void findLine();

    std::string_view m_text;
    std::size_t m_offset = 0;
    int m_indent = 0;
    int m_brackets = 0;
    int m_depth = 0;
};

} // namespace backstep::script
