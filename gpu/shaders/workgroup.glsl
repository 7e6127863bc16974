// Which thread this is, and how it works with the others of its group.

int groupNumber() { return int(firstGroup + gl_WorkGroupID.x); }
int threadInGroup() { return int(gl_LocalInvocationID.x); }
int threadNumber(int group) { return group * GROUP_SIZE + threadInGroup(); }

// One workgroup does all of a stage, and then sees all that it wrote.
#define RUN_EVERY_GROUP(run, stage)           \
    {                                         \
        int group = 0;                        \
        do {                                  \
            run(group);                       \
            memoryBarrierBuffer();            \
            barrier();                        \
        } while (++group < GROUPS_OF(stage)); \
    }

#if SHUFFLE
// Some drivers launch narrower subgroups than they state. Those get no shuffles.
bool subgroupsAreFull() { return gl_NumSubgroups * gl_SubgroupSize == GROUP_SIZE; }
int shuffleWidth() { return subgroupsAreFull() ? int(gl_SubgroupSize) : 1; }

// Vulkan does not promise that a subgroup's threads have neighbouring ids. In this numbering they do.
int threadBySubgroup()
{
    return subgroupsAreFull() ? int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID) : threadInGroup();
}

// The value of the thread whose number differs in the bit `distance`, which is below shuffleWidth().
int fromPartner(int x, int distance) { return subgroupShuffle(x, gl_SubgroupInvocationID ^ distance); }
bool fromPartner(bool x, int distance) { return fromPartner(int(x), distance) != 0; }
float fromPartner(float x, int distance) { return intBitsToFloat(fromPartner(floatBitsToInt(x), distance)); }

int64_t fromPartner(int64_t x, int distance)
{
    ivec2 halves = unpackInt2x32(x);
    return packInt2x32(ivec2(fromPartner(halves.x, distance), fromPartner(halves.y, distance)));
}

#if FLOAT64
double fromPartner(double x, int distance) { return int64BitsToDouble(fromPartner(doubleBitsToInt64(x), distance)); }
#endif
#else
int shuffleWidth() { return 1; }
int threadBySubgroup() { return threadInGroup(); }
#endif
