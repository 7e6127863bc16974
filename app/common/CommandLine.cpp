#include "app/common/CommandLine.h"

#include "app/common/Usage.h"
#include "core/base/Error.h"

#include <CLI/CLI.hpp>

#include <charconv>

namespace backstep {
namespace {

Usage usageOf(const CLI::App& app)
{
    Usage usage{app.get_name(), app.get_description()};
    for (const CLI::Option* option : app.get_options()) {
        Usage::Option described{{}, option->get_type_name(), option->get_description(), option->get_required()};
        if (option->get_positional()) {
            described.names = {option->get_name()};
            usage.positionals.push_back(std::move(described));
            continue;
        }
        for (const std::string& name : option->get_snames())
            described.names.push_back("-" + name);
        for (const std::string& name : option->get_lnames())
            described.names.push_back("--" + name);
        if (option->get_expected_max() == 0)
            described.placeholder.clear();
        usage.options.push_back(std::move(described));
    }
    for (const CLI::App* command : app.get_subcommands({}))
        usage.commands.push_back(usageOf(*command));
    return usage;
}

} // namespace

void Options::positional(const std::string& name, std::string& target, const std::string& help, Need need)
{
    text(name, "", target, help, need);
}

void Options::flag(const std::string& name, bool& target, const std::string& help)
{
    m_app->add_flag_callback(name, [&target] { target = true; }, help);
}

void Options::text(const std::string& name, const std::string& placeholder, std::string& target,
                   const std::string& help, Need need)
{
    m_app->add_option(name, target, help)
        ->type_name(placeholder)
        ->multi_option_policy(name.starts_with('-') ? CLI::MultiOptionPolicy::TakeLast : CLI::MultiOptionPolicy::Throw)
        ->required(need == Need::Required);
}

void Options::optionalText(const std::string& name, const std::string& placeholder, std::optional<std::string>& target,
                           const std::string& help)
{
    const CLI::callback_t take = [&target](const CLI::results_t& values) {
        target = values.empty() ? "" : values.back();
        return true;
    };
    m_app->add_option(name, take, help)->type_name(placeholder)->expected(0, 1);
}

void Options::count(const std::string& name, std::int64_t& target, std::int64_t least, const std::string& help)
{
    each(name, "N", help, [&target, least](const std::string& value) { target = parseCount(value, least); });
}

void Options::each(const std::string& name, const std::string& placeholder, const std::string& help,
                   const std::function<void(const std::string&)>& take)
{
    const CLI::callback_t takeAll = [name, take](const CLI::results_t& values) {
        try {
            std::ranges::for_each(values, take);
        } catch (const Error& error) {
            fail("{}: {}", name, error.what());
        }
        return true;
    };
    m_app->add_option(name, takeAll, help)->type_name(placeholder)->take_all();
}

bool Options::isChosen() const
{
    return m_app->parsed();
}

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : m_app(std::make_unique<CLI::App>(description, program))
{
    m_app->set_version_flag("--version", program + " " BACKSTEP_VERSION, "Print the version and exit");
    m_app->require_subcommand(0, 1);
    m_app->get_formatter()->column_width(26);
    m_app->get_formatter()->label("SUBCOMMAND", "COMMAND");
    m_app->get_formatter()->label("REQUIRED", "");
}

CommandLine::~CommandLine() = default;

Options CommandLine::options()
{
    return Options(*m_app);
}

Options CommandLine::addCommand(const std::string& name, const std::string& help)
{
    return Options(*m_app->add_subcommand(name, help)->group("Commands"));
}

std::string CommandLine::help() const
{
    return m_app->help();
}

bool CommandLine::parse(int argc, const char* const* argv)
{
    // These two are for the installation and for the shell's completion, so the help leaves them out.
    const std::string_view first = argc > 1 ? argv[1] : "";
    if (first == "--man-sections") {
        fmt::print("{}", manSections(usageOf(*m_app)));
        return false;
    }
    if (first == "--complete" && argc > 2) {
        fmt::print("{}", shellCompletions(usageOf(*m_app), {argv + 2, argv + argc}));
        return false;
    }
    try {
        m_app->parse(argc, argv);
        return true;
    } catch (const CLI::Success& request) {
        m_app->exit(request);
        return false;
    } catch (const CLI::ParseError& error) {
        const auto chosen = m_app->get_subcommands();
        fail("{}; see `{}{} --help`", error.what(), m_app->get_name(),
             chosen.empty() ? "" : " " + chosen.front()->get_name());
    }
}

std::int64_t parseCount(std::string_view text, std::int64_t least)
{
    std::string digits(text);
    std::erase_if(digits, [](char letter) { return letter == ',' || letter == '_'; });
    const char* end = digits.data() + digits.size();
    std::int64_t count = 0;
    if (const auto whole = std::from_chars(digits.data(), end, count); whole.ptr != end || whole.ec != std::errc()) {
        double real = 0;
        const auto parsed = std::from_chars(digits.data(), end, real);
        if (parsed.ptr != end || parsed.ec != std::errc() || real != std::floor(real) || !(std::abs(real) < 0x1p63))
            fail("'{}' is not a whole number that fits in 64 bits", text);
        count = static_cast<std::int64_t>(real);
    }
    if (count < least)
        fail("it must be at least {}, and is {}", least, text);
    return count;
}

std::size_t parseByteSize(std::string_view text)
{
    double amount = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, amount);
    const std::string unit = CLI::detail::to_lower(CLI::detail::trim_copy(std::string(parsed.ptr, end)));
    const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit.front());
    const bool knownUnit = power != std::string_view::npos &&
                           (unit.size() <= 1 || (power > 0 && (unit.substr(1) == "b" || unit.substr(1) == "ib")));
    const double bytes = knownUnit ? std::ldexp(amount, 10 * static_cast<int>(power)) : 0;
    if (parsed.ec != std::errc() || std::isnan(bytes) || bytes < 1 || bytes >= 0x1p63)
        fail("'{}' is not a size such as 256M or 2G", text);
    return static_cast<std::size_t>(bytes);
}

} // namespace backstep
