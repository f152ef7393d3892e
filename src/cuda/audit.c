#include "cuda/audit.h"

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* An instruction is two 64-bit words. These fields were read from nvdisasm's listings. */
enum {
  OPCODE_MASK = 0x1FF, /* in the first word */
  OPCODE_VIMNMX = 0x048,
  RELU = 0x1000, /* in the second */
  NO_PREDICATES = 0x7E0000,
};

/* For sm_90 to sm_103, ptxas turns `r = max(min(a, b), 0); r == b` into one VIMNMX.RELU that also
 * sets a predicate, and the predicate is not `r == b`. The guard keeps clamps out of that form,
 * and is used wherever a VIMNMX sets one. But an optimiser can also find a clamp in shifts and
 * masks. */
static unsigned audit_code(const char *code, size_t size, int architecture) {
  bool fuses_wrongly = architecture >= 90 && architecture < 110;
  unsigned defences = 0;
  uint64_t words[2];
  for (size_t offset = 0; offset + sizeof words <= size; offset += sizeof words) {
    memcpy(words, code + offset, sizeof words);
    bool compares =
        (words[0] & OPCODE_MASK) == OPCODE_VIMNMX && (words[1] & NO_PREDICATES) != NO_PREDICATES;
    if (fuses_wrongly && compares) defences |= words[1] & RELU ? MS_UNOPTIMISED : MS_GUARD_ORDER;
  }
  return defences;
}

static bool lies_within(uint64_t offset, uint64_t length, size_t size) {
  return offset <= size && length <= size - offset;
}

static unsigned audit_cubin(const char *cubin, size_t size, int architecture) {
  Elf64_Ehdr header;
  if (size < sizeof header) return 0;
  memcpy(&header, cubin, sizeof header);
  if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_CUDA) return 0;
  if (!lies_within(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), size)) return 0;
  unsigned defences = 0;
  for (size_t index = 0; index < header.e_shnum; index++) {
    Elf64_Shdr section;
    memcpy(&section, cubin + header.e_shoff + index * sizeof section, sizeof section);
    bool is_code = (section.sh_flags & SHF_EXECINSTR) != 0;
    if (is_code && lies_within(section.sh_offset, section.sh_size, size))
      defences |= audit_code(cubin + section.sh_offset, section.sh_size, architecture);
  }
  return defences;
}

static unsigned escalate(unsigned defences, unsigned guard) {
  return defences & guard ? MS_UNOPTIMISED : guard;
}

/* When a function's argument or result is loaded as a signed byte into 16 bits, ptxas extends the
 * sign over 32, and later takes the upper half for zeros. A kernel's own argument is sound. */
static bool receives_signed_byte(const char *ptx) {
  static const char LOAD[] = "ld.param.s8 \t%rs";
  for (const char *load = strstr(ptx, LOAD); load; load = strstr(load + 1, LOAD)) {
    const char *address = load + strcspn(load, "[");
    if (strncmp(address, "[ms_kernel_param", strlen("[ms_kernel_param")) != 0) return true;
  }
  return false;
}

/* NVVM gathers narrow products and a 32-bit term of a 64-bit sum into a dot product, which
 * overflows at 32 bits. Those that take out a byte in kernels/hardware.cuh are sound. */
static bool has_dot_product(const char *ptx) {
  static const char SOUND[] = " /* a byte */";
  for (const char *found = strstr(ptx, "dp4a."); found; found = strstr(found + 1, "dp4a."))
    if (strncmp(found + strcspn(found, " \t"), SOUND, strlen(SOUND)) != 0) return true;
  return strstr(ptx, "dp2a.");
}

/* ptxas forgets that the lowest integer is its own negative, and leaves no trace in the cubin. It
 * drops tests of the sign of an `abs`, which NVVM finds in shifts and masks, and it widens a 16-bit
 * negation without wrapping it. Each guard keeps NVVM from most such instructions. */
static unsigned audit_ptx(const char *ptx, unsigned defences) {
  unsigned needed = receives_signed_byte(ptx) ? MS_UNOPTIMISED : 0;
  if (has_dot_product(ptx)) needed |= MS_GUARD_SUMS;
  if (strstr(ptx, "abs.s32") || strstr(ptx, "abs.s64")) needed |= escalate(defences, MS_GUARD_SUMS);
  if (strstr(ptx, "abs.s16") || strstr(ptx, "neg.s16"))
    needed |= escalate(defences, MS_GUARD_NARROWING);
  return needed;
}

unsigned ms_audit(const ms_build *build) {
  unsigned defences = build->defences | audit_ptx(build->ptx, build->defences) |
                      audit_cubin(build->cubin, build->cubin_size, build->architecture);
  /* Signed order is guarded at the first doubt, as a maximum may be behind an `abs` too. */
  if (!(build->defences & MS_GUARD_ORDER) && defences != build->defences)
    return (defences & ~MS_UNOPTIMISED) | MS_GUARD_ORDER;
  /* Among hidden terms, a negation that is left would pass for a subtraction. */
  bool blind = (defences & MS_GUARD_SUMS) && (defences & MS_GUARD_NARROWING);
  return blind ? defences | MS_UNOPTIMISED : defences;
}
