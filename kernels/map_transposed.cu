// Map where some inputs lie closest along rows, and the outputs along columns. Those inputs turn
// the corner in shared memory, so that memory is both read and written in order.

namespace ms {

constexpr int TURNS = MS_ROWS * MS_COLUMNS / MS_THREADS;

// A thread's element of a tile in one turn: its own part, and a part that all threads share. The
// second is a constant, so that addresses cost an addition each.
struct Place {
  unsigned down, across, further_down, further_across;
};

// Neighbouring threads lie along rows, or else along columns.
template <bool DOWN> MS_DEVICE Place place_of(unsigned turn) {
  constexpr unsigned SIDE = DOWN ? MS_ROWS : MS_COLUMNS;
  unsigned own = threadIdx.x, all = turn * MS_THREADS;
  return DOWN ? Place{own % SIDE, own / SIDE, all % SIDE, all / SIDE}
              : Place{own / SIDE, own % SIDE, all / SIDE, all % SIDE};
}

// Where a thread's elements of one operand lie.
template <class Operand, bool DOWN> struct Addresses {
  const ms_job &job;
  ms_i64 row, column;
  char *first;

  MS_DEVICE Addresses(const ms_job &job, ms_i64 first_row, ms_i64 first_column)
      : job(job), row(first_row + place_of<DOWN>(0).down),
        column(first_column + place_of<DOWN>(0).across), first(Operand::address(job, row, column)) {
  }

  MS_DEVICE char *operator[](Place at) const {
    if (Operand::ROW_RANK > 1 || Operand::COLUMN_RANK > 1)
      return Operand::address(job, row + at.further_down, column + at.further_across);
    return first + (at.further_down * Operand::row_stride(job) +
                    at.further_across * Operand::column_stride(job));
  }
};

// A tile that is WHOLE has no edge to test for.
template <bool WHOLE> struct TurningTile {
  const ms_job &job;
  ms_i64 first_row, first_column;
  int rows = (int)ms_least(job.frame.rows - first_row, MS_ROWS);
  int columns = (int)ms_least(job.frame.columns - first_column, MS_COLUMNS);
#define MS_ADDRESSES(name) Addresses<operand::name, false> name{job, first_row, first_column};
  MS_TRAVELLERS(MS_ADDRESSES)

  MS_DEVICE bool holds(Place at) const {
    return WHOLE || ((int)at.further_down < rows - (int)at.down &&
                     (int)at.further_across < columns - (int)at.across);
  }

  // One spare element after each column keeps a row's elements in different banks.
  template <class Operand> static MS_DEVICE char *turned(Place at) {
    return shared_memory() + Operand::STAGE +
           (at.across * (MS_ROWS + 1) + at.down) * Operand::SIZE +
           (at.further_across * (MS_ROWS + 1) + at.further_down) * Operand::SIZE;
  }

  template <class Operand> MS_DEVICE void load_down() const {
    if constexpr (IS<Operand, MS_STAGED>) {
      Addresses<Operand, true> addresses(job, first_row, first_column);
      Pack<Operand, 1> elements[TURNS];
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++)
        if (Place at = place_of<true>(turn); holds(at))
          load_element<Operand>(elements[turn].item[0], addresses[at]);
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++)
        if (Place at = place_of<true>(turn); holds(at))
          store_words<WIDEST_UNIT<Operand::SIZE>>(turned<Operand>(at), elements[turn]);
    }
  }

  template <class Operand>
  MS_DEVICE void load_across(Place at, const char *address, Pack<Operand, 1> &element) const {
    if constexpr (IS<Operand, MS_STAGED>)
      load_words<WIDEST_UNIT<Operand::SIZE>>(element, turned<Operand>(at));
    else
      load_element<Operand>(element.item[0], address);
  }

  MS_DEVICE void map_across(ms_context &context, int first_turn) const {
    Packs<1> packs[MS_RUN];
#pragma unroll
    for (int i = 0; i < MS_RUN; i++) {
      Place at = place_of<false>(first_turn + i);
      if (!holds(at)) continue;
#define MS_LOAD_ACROSS(name) load_across(at, name[at], packs[i].name);
      MS_INPUTS(MS_LOAD_ACROSS)
    }
#pragma unroll
    for (int i = 0; i < MS_RUN; i++) {
      Place at = place_of<false>(first_turn + i);
      if (!holds(at)) continue;
      packs[i].set_outputs(0, ms_apply(&context, packs[i].inputs(0)));
#define MS_STORE_ACROSS(name) store_words<operand::name::UNIT, true>(name[at], packs[i].name);
      MS_EACH_OUTPUTS(MS_STORE_ACROSS)
    }
  }

  MS_DEVICE void map(ms_context &context) const {
#define MS_LOAD_DOWN(name) load_down<operand::name>();
    MS_INPUTS(MS_LOAD_DOWN)
    __syncthreads();
#pragma unroll(WHOLE ? TURNS / MS_RUN : 1)
    for (int turn = 0; turn < TURNS; turn += MS_RUN) map_across(context, turn);
  }
};

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS)
    ms_kernel(const __grid_constant__ ms_job job) {
  ms_context context = ms_start_kernel(&job);
  ms_i64 row = ms_quotient(blockIdx.x, &job.frame.strips) * MS_ROWS;
  ms_i64 column = ms_leftover(blockIdx.x, &job.frame.strips) * MS_COLUMNS;
  if (row + MS_ROWS <= job.frame.rows && column + MS_COLUMNS <= job.frame.columns)
    ms::TurningTile<true>{job, row, column}.map(context);
  else
    ms::TurningTile<false>{job, row, column}.map(context);
  ms_report_fault(&job, &context);
}
