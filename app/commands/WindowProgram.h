#pragma once

#include <string>
#include <vector>

/// `backstep` links no Qt, and leaves all that draws to `backstep-gui`.
namespace backstep {

/// Turns this process into the window.
[[noreturn]] void becomeWindow(const std::vector<std::string>& arguments);
/// Waits, and gives the exit status. What the program prints goes to standard error.
int runWindow(const std::vector<std::string>& arguments);
/// Has the program write `file`, with no display. `option` is "--render" or "--plot".
void drawOffscreen(std::vector<std::string> arguments, const std::string& option, const std::string& file);

/// Fails, saying why, for a name that no picture can be written to.
void requirePictureFile(const std::string& file);

} // namespace backstep
