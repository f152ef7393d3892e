/* What the library and its kernels agree on. Both compile this text.
 *
 * A kernel sees its arrays as `rows` by `columns`. A scan walks down the rows, starting again after
 * each `length` of them; columns are independent. Each operand has its own steps from a row, and
 * from a column, to an address, so any view is read where it lies. */
#ifndef MS_KERNELS_JOB_H
#define MS_KERNELS_JOB_H

/* Division by a multiplication: n / value is the high word of 2n * magic, shifted. */
typedef struct ms_divisor {
  long long value;
  unsigned long long magic;
  long long shift;
} ms_divisor;

/* One digit of a row or column number, the fastest first. */
typedef struct ms_step {
  long long stride;
  ms_divisor extent;
} ms_step;

/* A panel joins lists of totals. See panel_lookback.cuh. */
enum { MS_MOST_LISTS = 4, MS_MOST_AWAITED = 30 };
enum { MS_BAYS = 3 /* the panels that a block has at once in pipeline.cu */ };
enum { MS_TALL_BAYS = 2 /* likewise in panel_tall.cuh */ };

/* The start of every kernel's argument. Operands and captures follow it. */
typedef struct ms_frame {
  long long rows, columns;
  ms_divisor length;
  /* A tile is one band of rows in one strip of columns. A chain is tiles one below another. */
  long long tiles, bands, tile_rows, tile_columns;
  ms_divisor strips, chains;
  /* Every operand advances by one stride within each stretch of rows, and of columns. */
  ms_divisor row_stretch, column_stretch;
  long long shortfall; /* of the first band, if MS_STARTS_SHORT */
  long long ahead;     /* how many tiles ahead to prefetch */
  long long window;    /* if not 0, the most tiles that may be loading at once */
  long long capacity;  /* of outputs whose length depends on the data */
  void *scratch;       /* NULL where no tile needs another's result */
  unsigned long long epoch;
  const void *values; /* captured values too large to travel in the argument */
  unsigned *fault_gate;
  unsigned long long *fault_report;
  unsigned long long fault_messages; /* the host's address of their table */
  /* For panels. Tiles of short sequences use `gap`, `lanes` and `run` alike, and `span` for the
   * elements that each stage has room for. Small tiles and serial.cu use some of them too. */
  ms_divisor band_rows;
  int span;  /* the columns that a panel has room for */
  int halo;  /* how many of them overlap the next strip */
  int gap;   /* the least after each row, if MS_GAPPED; in a panel, whole chunks */
  int packs; /* of MS_WIDTH columns, in the span */
  int lanes; /* the threads for each run: one for each pack, and perhaps idle ones */
  int run;   /* the rows in one */
  int reach; /* the most runs that share a sequence, or 0 if each has whole ones */
  int cuts;  /* if not 0, each sequence is cut into so many runs of its own */
  int step;  /* the rows in each panel of a tile, if MS_TALL */
  int phase; /* the first row that starts an aligned pack, in short sequences */
  int lead;  /* the most packs that one of those is ahead of another: a power of two, less 1 */
  int early; /* the most columns by which a ragged pack of serial.cu sets off early */
  int group_bits, lag, lists, list_length, ring_bits; /* see panel_lookback.cuh */
  unsigned pace;      /* the clocks from the start of one of the first tiles to the next */
  unsigned prefixes;  /* how many entries of scratch are for those; totals follow */
  long long receipts; /* the word of scratch where they start, or 0 if no ring is gone round */
} ms_frame;

/* What a kernel is compiled to know about an operand. */
enum {
  MS_POSITION = 1,          /* no memory: the address is the value */
  MS_DENSE_ROWS = 2,        /* the fastest row stride is the element's size */
  MS_DENSE_COLUMNS = 4,     /* likewise for columns */
  MS_STAGED = 8,            /* passes through shared memory */
  MS_FLAT = 16,             /* a tile is one piece of memory */
  MS_DOWN = 32,             /* moved a column at a time, as it lies closest along rows */
  MS_PACKED = 64,           /* a thread's neighbouring columns are moved as one */
  MS_BULK = 128,            /* moved by the bulk copy engine */
  MS_PREFETCH_SPAN = 256,   /* a later tile is asked for in one request */
  MS_PREFETCH_LINES = 512,  /* or a cache line at a time */
  MS_SHIFTED = 1024,        /* moved in chunks or words, but not aligned to them */
  MS_MIRRORED = 2048,       /* one piece, with its rows backwards; if bulk, its columns too */
  MS_CHUNKED = 4096,        /* in a panel, moved by aligned 16-byte chunks */
  MS_FOLLOWS = 8192,        /* in a panel, lies where the output will */
  MS_STEADY = 16384,        /* the same in every row */
  MS_PERIODIC = 32768,      /* the same in every sequence, each of which spans under 2 GiB */
  MS_LEVEL = 65536,         /* the same in each of several columns */
  MS_SPREAD = 131072,       /* in a panel, rows lie so that a column is in many banks */
  MS_SWIZZLED = 262144,     /* threads take the chunks of their rows in different orders */
  MS_BACKWARDS = 524288,    /* mirrored, and read or written so in shared memory too */
  MS_TAKEN_APART = 1048576, /* an input of bytes, each of which is freed from its word */
  MS_TAKEN_LATE = 2097152,  /* likewise, but only once it is needed */
  MS_BOOLEANS = 4194304     /* which C cannot tell from other bytes */
};

/* Which results a scan kernel writes. */
enum { MS_EMIT_NONE, MS_EMIT_EACH, MS_EMIT_LAST, MS_EMIT_SEGMENTS, MS_EMIT_KEPT };

enum {
  MS_CHUNK_BYTES = 16,  /* the most that one load or store moves */
  MS_SECTOR_BYTES = 32, /* the least that a GPU's memory reads or writes */
  MS_LINE_BYTES = 128,  /* of a cache, and of all the banks of shared memory */
  MS_CELL_BYTES = 6,    /* of a total, in each 64-bit word of scratch. See slots.cuh */
  MS_GROUP_TILES = 32,
  MS_BOARD_HEADER_WORDS = 16, /* the ticket counter has a cache line to itself */
  MS_CHECK_SAMPLES = 256,
  MS_CHECK_TRIALS = 5,                      /* once as given, then nudged */
  MS_CHECK_VALUES = 3 + 2 * MS_CHECK_TRIALS /* a triple, then both groupings of each trial */
};

#endif
