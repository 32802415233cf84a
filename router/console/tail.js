// The end of a growing file, read a piece at a time and within a fixed size.

/** How much is shown at first, and read in one turn. */
const WINDOW = 128 * 1024;
const MOST_KEPT = 4 * WINDOW;

/**
 * @typedef {object} Tail
 * @property {{ start: number, text: string }[]} pieces
 * @property {number} end The offset of the next byte.
 * @property {TextDecoder} decoder It holds the start of a character that a read has cut in two.
 */

/**
 * Starts afresh near the end if the file has run too far ahead.
 * @param {Tail | undefined} tail
 * @param {number} size A size that the file has had.
 * @param {(offset: number) => Promise<Response>} open
 * @returns {Promise<Tail>}
 */
export async function readOn(tail, size, open) {
  const { pieces, end, decoder } =
    tail && size - tail.end <= WINDOW
      ? tail
      : { pieces: [], end: Math.max(0, size - WINDOW), decoder: new TextDecoder() };
  const read = await upTo(WINDOW, await open(end));
  if (read.length === 0) return { pieces, end, decoder };
  const after = end + read.length;
  const kept = pieces.filter(({ start }) => after - start <= MOST_KEPT);
  const text = decoder.decode(read, { stream: true });
  return { pieces: [...kept, { start: end, text }], end: after, decoder };
}

/**
 * @param {number} most
 * @param {Response} reply
 */
async function upTo(most, reply) {
  const reader = reply.body?.getReader();
  const buffer = new Uint8Array(most);
  let length = 0;
  while (reader && length < most) {
    const { value } = await reader.read();
    if (!value) break;
    const part = value.subarray(0, most - length);
    buffer.set(part, length);
    length += part.length;
  }
  await reader?.cancel();
  return buffer.subarray(0, length);
}
