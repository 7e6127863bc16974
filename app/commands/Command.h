#pragma once

#include "app/common/CommandLine.h"
#include "app/output/Console.h"

namespace backstep {

/// One command of `backstep`. To add one, give it a file here and a row in app/main.cpp.
class Command {
public:
    virtual ~Command() = default;

    /// All but --json, which every command has.
    virtual void declare(Options options) = 0;
    /// Gives the exit status. An Error is reported, and exits with 2.
    virtual int run(const Console& console) = 0;
};

std::unique_ptr<Command> createOpenCommand();
std::unique_ptr<Command> createRunCommand();
std::unique_ptr<Command> createGradCommand();
std::unique_ptr<Command> createDiagnoseCommand();
std::unique_ptr<Command> createDebugCommand();
std::unique_ptr<Command> createCompareCommand();
std::unique_ptr<Command> createTrainCommand();
std::unique_ptr<Command> createPrintCommand();
std::unique_ptr<Command> createRenderCommand();
std::unique_ptr<Command> createConvertCommand();
std::unique_ptr<Command> createBenchCommand();
std::unique_ptr<Command> createDevicesCommand();
std::unique_ptr<Command> createOpsCommand();
std::unique_ptr<Command> createExamplesCommand();

} // namespace backstep
