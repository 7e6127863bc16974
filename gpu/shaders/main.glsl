// Runs the generated runTrip(): once, or for each of the dispatch's trips.

#if GUARDED
bool holds(uint64_t condition) { return bool(CoherentBoolPointer(condition).value); }

// The next dispatch looks only at the condition of this one's last trip.
void handOnFalseCondition()
{
    if (threadNumber(groupNumber()) == 0)
        CoherentBoolPointer(firstCondition + conditionStride * (trips - 1)).value = uint8_t(0);
}
#endif

void main()
{
#if GUARDED
    if (!holds(previousCondition)) {
        handOnFalseCondition();
        return;
    }
#endif
#if LOOPS
    do {
        runTrip();
#if GUARDED
        if (!holds(firstCondition + conditionStride * trip)) {
            handOnFalseCondition();
            break;
        }
#endif
    } while (++trip < trips);
#else
    runTrip();
#endif
}
