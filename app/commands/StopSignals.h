#pragma once

namespace backstep {

/// From now on, a signal that would end the process only asks training to stop: Ctrl-C, a closed terminal or pipe, a
/// scheduler's warning. A second Ctrl-C or SIGTERM still ends it at once.
void catchStopSignals();
bool isAskedToStop();

} // namespace backstep
