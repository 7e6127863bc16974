#include "tests/language/Debugger.h"

#include "core/cpu/CpuDevice.h"
#include "core/ir/Text.h"

#include <nlohmann/json.hpp>

namespace backstep::test {

std::unique_ptr<Session> sessionOf(std::shared_ptr<const Graph> graph, RunOptions options)
{
    return std::make_unique<Session>(std::move(graph), NamedTensors(), createCpuDevice(), std::move(options));
}

std::unique_ptr<Session> sessionOf(std::string_view program, RunOptions options)
{
    return sessionOf(parseGraph(program), std::move(options));
}

Debugger::Debugger(std::string_view program, RunOptions options) : Debugger(parseGraph(program), std::move(options)) {}

Debugger::Debugger(std::shared_ptr<const Graph> graph, RunOptions options)
    : m_session(sessionOf(std::move(graph), std::move(options))), m_interpreter(*m_session)
{
}

Reply Debugger::execute(std::string_view line)
{
    Reply reply = m_interpreter.execute(line);
    if (reply.failed)
        fail("{}", Json::parse(reply.json).at("error").get<std::string>());
    return reply;
}

QString Debugger::say(std::string_view line)
{
    return QString::fromStdString(execute(line).text.plain());
}

QString Debugger::ask(std::string_view line, const std::string& pointer)
{
    const Json json = Json::parse(execute(line).json);
    const Json::json_pointer path(pointer);
    return QString::fromStdString(json.contains(path) ? json.at(path).dump() : "missing in " + json.dump());
}

QString Debugger::go(std::string_view line)
{
    const Json position = Json::parse(execute(line).json).at("position");
    const std::string node = position.at("node").is_null() ? "-" : position.at("node").get<std::string>();
    return QString::fromStdString(
        fmt::format("{} {} {}", position.at("phase").get<std::string>(), position.at("iterations").dump(), node));
}

} // namespace backstep::test
