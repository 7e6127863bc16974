#pragma once

#include "core/debug/language/ValueReference.h"
#include "core/diagnosis/report/Verdict.h"
#include "core/prompt/Interpreter.h"

namespace backstep::language {

/// One command being carried out: what it reads, and where it answers.
struct Invocation {
    Session& session;
    Scanner arguments;
    const Interpreter::ScreenshotHandler& screenshot;
    Reply& reply;
    Json& json;

    const Graph& graph() const { return session.graph(); }
    StyledText& text() const { return reply.text; }
};

/// What a command's arguments are completed from.
enum class Completes : std::uint8_t { Nothing, Names, Expression, Breakpoint, InfoTopics, Commands };

struct Command {
    std::string_view name;
    std::string_view usage;
    std::string_view help;
    std::function<void(Invocation&)> run;
    Completes completes = Completes::Nothing;
    /// Whether an empty line does it again.
    bool repeats = false;
    /// An abbreviation that is not a prefix.
    std::string_view alias;
};

std::span<const Command> commands();
/// The first command that `word` names or begins. Null if there is none.
const Command* findCommand(std::string_view word);

// MotionCommands.cpp
void move(Invocation& call, Motion motion, Direction direction);
void run(Invocation& call);
void restart(Invocation& call);
void goTo(Invocation& call);
void where(Invocation& call);
void origin(Invocation& call);
void diagnose(Invocation& call);

// BreakpointCommands.cpp
void addBreakpoint(Invocation& call);
void deleteBreakpoints(Invocation& call);
void enableBreakpoints(Invocation& call, bool enabled);
void listBreakpoints(Invocation& call);

// ValueCommands.cpp
void print(Invocation& call);
void save(Invocation& call);
void set(Invocation& call);
void unset(Invocation& call);
void listWhatIfs(Invocation& call);
/// A line for the value or its gradient, and an entry in the list `key`. Nothing if it is not in scope.
void showBriefly(Invocation& call, const char* key, const Value& value, Pass pass);
void showBriefly(Invocation& call, const char* key, const ValueReference& reference);
/// The same, under the name of `reference`, for what `read` gives.
void showBriefly(Invocation& call, const char* key, const ValueReference& reference,
                 const std::function<Datum()>& read);

// WatchCommands.cpp
void watch(Invocation& call);
void unwatch(Invocation& call);
void listWatches(Invocation& call);

// InfoCommands.cpp
struct InfoTopic {
    std::string_view name;
    void (*show)(Invocation&);
};
std::span<const InfoTopic> infoTopics();
void info(Invocation& call);

} // namespace backstep::language
