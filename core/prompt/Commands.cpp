#include "core/prompt/Commands.h"

#include "core/debug/language/Functions.h"

#include <nlohmann/json.hpp>

namespace backstep::language {
namespace {

constexpr std::string_view expressionHelp =
    R"(NAME          a value, or a node's result; in quotes if it has spaces or is a keyword
grad(NAME)    its gradient, as much as has arrived
NAME@4,1      on other trips, outermost loop first
x[0, 1:3]     a slice, as in NumPy
trip          the innermost loop's trip, from 0; trip(LOOP) for another loop's
operators     + - * / % **   == != < <= > >=   and or not
functions    )";

void explainExpressions(StyledText& text)
{
    text.add(std::string(expressionHelp));
    for (const NamedFunction& function : expressionFunctions())
        text.add(fmt::format(" {}", function.name));
    text.add("\n");
}

void explain(StyledText& text, const Command& command)
{
    constexpr std::size_t helpColumn = 38;
    text.add(std::string(command.name), TextStyle::Name);
    text.add(fmt::format(" {:<{}}", command.usage, helpColumn - command.name.size()), TextStyle::Muted);
    text.add(fmt::format(" {}\n", command.help));
}

void help(Invocation& call)
{
    const std::string_view topic = call.arguments.takeRest();
    if (topic.empty()) {
        for (const Command& command : commands())
            explain(call.text(), command);
        call.text().add("\nCommands can be abbreviated, and Enter repeats a motion. See also 'help expressions'.\n");
    } else if (const Command* command = findCommand(topic)) {
        explain(call.text(), *command);
    } else if (std::string_view("expressions").starts_with(topic)) {
        explainExpressions(call.text());
    } else {
        fail("there is no help on '{}'; 'help' lists the commands", topic);
    }
    call.json["help"] = call.text().plain();
}

void screenshot(Invocation& call)
{
    const std::string path = call.arguments.takePath();
    if (!call.screenshot)
        fail("screenshot needs the window: run the script with backstep-gui MODEL -x FILE");
    call.screenshot(path);
    call.text().add(fmt::format("Wrote {}.\n", path));
    call.json["file"] = path;
}

void quit(Invocation& call)
{
    call.arguments.expectEnd();
    call.reply.quit = true;
}

Command motionCommand(std::string_view name, Motion motion, std::string_view help)
{
    const auto action = [motion](Invocation& call) { move(call, motion, Direction::Onward); };
    return {name, "[N]", help, action, Completes::Nothing, true};
}

Command reverseCommand(std::string_view name, std::string_view alias, Motion motion, std::string_view help)
{
    const auto action = [motion](Invocation& call) { move(call, motion, Direction::Reverse); };
    return {name, "[N]", help, action, Completes::Nothing, true, alias};
}

} // namespace

std::span<const Command> commands()
{
    // An abbreviation means the first command that it begins. Add new ones at the end, so that scripts keep their
    // meaning.
    static const std::vector<Command> table{
        motionCommand("step", Motion::Step, "Run one node, going into loops, branches and calls."),
        motionCommand("next", Motion::Next, "Run one node, going over them."),
        motionCommand("finish", Motion::Finish, "Run to the end of this loop, branch or call."),
        motionCommand("trip", Motion::Trip, "Run to the same node, one trip on."),
        motionCommand("continue", Motion::Continue, "Run to a breakpoint or the end."),
        {"run", "", "Continue from the start.", run},
        reverseCommand("reverse-step", "rs", Motion::Step, "Go back one node, into blocks."),
        reverseCommand("reverse-next", "rn", Motion::Next, "Go back one node, over blocks."),
        reverseCommand("reverse-finish", "rf", Motion::Finish, "Go back to before this loop, branch or call."),
        reverseCommand("reverse-trip", "rt", Motion::Trip, "Go back to the same node, one trip ago."),
        reverseCommand("reverse-continue", "rc", Motion::Continue, "Go back to a breakpoint or the start."),
        {"restart", "", "Go to the start, keeping breakpoints, watches and what-ifs.", restart},
        {"goto", "[grad] NAME[@TRIPS]", "Go to where a value is computed, or its gradient is complete.", goTo,
         Completes::Names},
        {"origin", "[grad] NAME[@TRIPS]", "Go to where its NaN or Inf elements were born.", origin, Completes::Names},
        {"break", "[grad] TARGET [if CONDITION]", "Stop after NAME, FILE:LINE or any 'op KIND', or on 'nonfinite'.",
         addBreakpoint, Completes::Breakpoint},
        {"delete", "[N...]", "Delete these breakpoints, or all.", deleteBreakpoints},
        {"disable", "[N...]", "Turn these breakpoints off, or all.",
         [](Invocation& call) { enableBreakpoints(call, false); }},
        {"enable", "[N...]", "Turn these breakpoints on, or all.",
         [](Invocation& call) { enableBreakpoints(call, true); }},
        {.name = "where",
         .help = "Show the position, the blocks around it and Python's stack.",
         .run = where,
         .alias = "bt"},
        {"print", "EXPRESSION", "Show a value, a gradient, a slice or a calculation.", print, Completes::Expression},
        {"watch", "[grad] NAME", "Show its norm trip by trip, and itself at every stop.", watch, Completes::Names},
        {"unwatch", "[NAME]", "Stop watching this value, or all.", unwatch, Completes::Names},
        {"save", "EXPRESSION FILE", "Write it to a .npy, .npz or .safetensors file.", save, Completes::Expression},
        {"set", "NAME[SLICE] = VALUE", "What if: change a value here, and everything later follows.", set,
         Completes::Expression},
        {"unset", "[N]", "Take back this what-if, or all.", unset},
        {"diagnose", "[--causal X:N]", "Say what is wrong, where and why. Also takes --independent X:N.", diagnose},
        {"info", "TOPIC", "List breakpoints, watches, whatifs, locals, loops or memory.", info, Completes::InfoTopics},
        {"screenshot", "FILE", "Write a picture of the window.", screenshot},
        {"help", "[COMMAND]", "Explain the commands.", help, Completes::Commands},
        {.name = "quit", .help = "Leave.", .run = quit, .alias = "exit"},
    };
    return table;
}

const Command* findCommand(std::string_view word)
{
    const std::span<const Command> table = commands();
    auto found =
        std::ranges::find_if(table, [&](const Command& each) { return each.name == word || each.alias == word; });
    if (found == table.end())
        found = std::ranges::find_if(table, [&](const Command& each) { return each.name.starts_with(word); });
    return word.empty() || found == table.end() ? nullptr : &*found;
}

} // namespace backstep::language
