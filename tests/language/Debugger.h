#pragma once

#include "core/diagnosis/report/Verdict.h"
#include "core/prompt/Interpreter.h"
#include "tests/support/Suite.h"

namespace backstep::test {

/// y = 1, w = 2; while y < 100: y = y w. On trip t, y is 2^t. It makes 7 trips, so grad y is 2^(7-t), and grad w is 7
/// 2^6.
inline constexpr std::string_view doublingProgram = R"(
graph doubling(%y0 = 1.0, param %w = 2.0) {
    %result = while(%y0) @grow {
        cond(%seen) { return less(%seen, 100.0) @below }
        body(%y) {
            %next = mul(%y, %w) @times
            return %next
        }
    }
    return %result
})";

/// A session on the CPU, with the inputs that the program stores.
std::unique_ptr<Session> sessionOf(std::shared_ptr<const Graph> graph, RunOptions options = {});
std::unique_ptr<Session> sessionOf(std::string_view program, RunOptions options = {});

class Debugger {
public:
    explicit Debugger(std::string_view program, RunOptions options = {});
    explicit Debugger(std::shared_ptr<const Graph> graph, RunOptions options = {});

    /// These throw the Error of a command that fails.
    QString say(std::string_view line);
    /// The part of the command's JSON at a pointer such as "/position/node", as JSON text.
    QString ask(std::string_view line, const std::string& pointer);
    /// The elements that `print` gives, as a JSON list.
    QString elements(const std::string& expression) { return ask("print " + expression, "/value/values"); }
    double number(const std::string& expression) { return elements(expression).mid(1).chopped(1).toDouble(); }
    /// Where a command leaves the session: "forward [3] times".
    QString go(std::string_view line);

    Session& session() { return *m_session; }
    Interpreter& interpreter() { return m_interpreter; }

private:
    Reply execute(std::string_view line);

    std::unique_ptr<Session> m_session;
    Interpreter m_interpreter;
};

} // namespace backstep::test
