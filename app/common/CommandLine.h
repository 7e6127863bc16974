#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI { // NOLINT(readability-identifier-naming): CLI11 spells it so
class App;
}

namespace backstep {

namespace exit_status {
inline constexpr int Success = 0;
/// A finding or a difference.
inline constexpr int Finding = 1;
/// Bad usage, bad input, something unsupported, or a run that failed.
inline constexpr int Failure = 2;
/// As a shell reports Ctrl-C.
inline constexpr int Interrupted = 130;
} // namespace exit_status

/// Declares the options of a program or of one command. Targets must outlive the parsing.
/// It keeps CLI11's header, which is slow to compile, in one file.
class Options {
public:
    enum class Need : std::uint8_t { Optional, Required };

    explicit Options(CLI::App& app) : m_app(&app) {}

    void positional(const std::string& name, std::string& target, const std::string& help, Need need = Need::Required);
    void flag(const std::string& name, bool& target, const std::string& help);
    /// `placeholder` is how the help calls the value: "FILE".
    void text(const std::string& name, const std::string& placeholder, std::string& target, const std::string& help,
              Need need = Need::Optional);
    /// `target` becomes empty text if the option is given without a value.
    void optionalText(const std::string& name, const std::string& placeholder, std::optional<std::string>& target,
                      const std::string& help);
    /// A whole number of at least `least`.
    void count(const std::string& name, std::int64_t& target, std::int64_t least, const std::string& help);
    /// Calls `take` each time that the option is given. An Error from it is bad usage.
    void each(const std::string& name, const std::string& placeholder, const std::string& help,
              const std::function<void(const std::string&)>& take);

    /// Of a command: whether the command line named it.
    bool isChosen() const;

private:
    CLI::App* m_app;
};

/// A program's arguments, with --help and --version.
class CommandLine {
public:
    CommandLine(const std::string& program, const std::string& description);
    ~CommandLine();

    Options options();
    Options addCommand(const std::string& name, const std::string& help);
    std::string help() const;

    /// False if it has answered --help or --version, and nothing is left to do. Bad usage is an Error.
    bool parse(int argc, const char* const* argv);

private:
    std::unique_ptr<CLI::App> m_app;
};

/// Reads "1000", "1,000,000", "1_000" and "1e6".
std::int64_t parseCount(std::string_view text, std::int64_t least);
/// Reads "256M", "1.5GiB", "64 kb" and "4096". Units are powers of 1024.
std::size_t parseByteSize(std::string_view text);

} // namespace backstep
