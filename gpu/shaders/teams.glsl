// For a routine whose threads work on an entry together: a team of neighbours takes each entry of the batch.
// The arguments start with the number of entries and the size of a team, which divides that of the group.

#ifndef TEAMS
#define TEAMS
struct Team {
    int size;
    int member;
    int entry;
    // A team beyond the last entry must still reach every barrier.
    bool hasWork;
};

Team teamOf(int group, int entries, int size)
{
    int entry = threadNumber(group) / size;
    return Team(size, threadInGroup() % size, entry, entry < entries);
}

void waitForTeam()
{
    memoryBarrierBuffer();
    barrier();
}
#endif

// The entry's matrix is copied to the result, and worked on there.
ELEMENT OWN(get)(int offset)
{
    ELEMENT value;
    LOAD(1, offset, value);
    return value;
}

void OWN(set)(int offset, ELEMENT value) { STORE(1, offset, canonical(value)); }

ELEMENT OWN(given)(int start, int row, int column)
{
    ELEMENT value;
    LOAD(0, start + row * STEPS(0).x + column * STEPS(0).y, value);
    return value;
}
