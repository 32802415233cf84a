// Pages describe what they show with `h`, and `patch` changes the document to match. A string only
// ever becomes a text node or an attribute's value, so users' text cannot be markup. Nodes that
// stay are left in place, which keeps focus, selection and scrolling through a refresh.

/** @typedef {Shape | string | number | false | null | undefined | Child[]} Child */
/**
 * Attributes, and also: `key`, which tells siblings apart; `on…` handlers; `--…` style variables;
 * and `around`, which is given the element and the function that updates its children.
 * @typedef {Record<string, unknown>} Props
 */

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);

export class Shape {
  /**
   * @param {string} tag
   * @param {Props} props
   * @param {Child[]} children
   */
  constructor(tag, props, children) {
    this.tag = tag;
    this.props = props;
    this.children = children;
  }
}

/**
 * @param {string} selector A tag and its classes, such as `td.number`.
 * @param {Props | Child} [first]
 * @param {...Child} rest
 */
export function h(selector, first, ...rest) {
  const [tag = "div", ...classes] = selector.split(".");
  const hasProps = first?.constructor === Object;
  const props = hasProps ? /** @type {Props} */ (first) : {};
  const children = hasProps ? rest : [/** @type {Child} */ (first), ...rest];
  const named = [...classes, props.class].filter(Boolean).join(" ");
  return new Shape(tag, { ...props, class: named || null }, children);
}

/** @type {WeakMap<Node, { key: string, props: Props }>} */
const drawn = new WeakMap();

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const wanted = flatten(children).map((child, place) => ({ child, key: keyOf(child, place) }));
  const keys = new Set(wanted.map(({ key }) => key));
  /** @type {Map<string, Node>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key ?? "";
    if (keys.has(key) && !kept.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = /** @type {Node | null} */ (parent.firstChild);
  for (const { child, key } of wanted) {
    const node = kept.get(key) ?? create(child);
    kept.delete(key);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    update(node, child, key);
  }
}

/**
 * What is left out keeps its place as empty text, so that its siblings keep theirs.
 * @param {Child} child
 * @returns {(Shape | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return [child instanceof Shape ? child : String(child === false ? "" : (child ?? ""))];
}

/**
 * @param {Shape | string} child
 * @param {number} place
 */
function keyOf(child, place) {
  if (!(child instanceof Shape)) return `#${place}`;
  return child.props.key ? `${child.tag}=${child.props.key}` : `${child.tag}#${place}`;
}

/** @param {Shape | string} child */
function create(child) {
  if (!(child instanceof Shape)) return document.createTextNode("");
  const { tag } = child;
  return SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

/**
 * @param {Node} node
 * @param {Shape | string} child
 * @param {string} key
 */
function update(node, child, key) {
  const before = drawn.get(node)?.props ?? {};
  drawn.set(node, { key, props: child instanceof Shape ? child.props : {} });
  if (!(child instanceof Shape)) {
    if (node.nodeValue !== child) node.nodeValue = child;
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const { key: _, around, value, ...props } = child.props;
  for (const name of Object.keys({ ...before, ...props })) {
    if (before[name] !== child.props[name]) setProp(element, name, props[name]);
  }
  const updateChildren = () => patch(element, child.children);
  if (typeof around === "function") around(element, updateChildren);
  else updateChildren();
  // After the children, since a select's value is one of its options.
  if (value !== undefined && Reflect.get(element, "value") !== value) {
    Reflect.set(element, "value", value);
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
  else if (name.startsWith("--")) element.style.setProperty(name, String(value ?? ""));
  else if (value === false || value === null || value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}
