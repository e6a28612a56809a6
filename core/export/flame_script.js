// SPDX-License-Identifier: GPL-2.0-only
// Zooms and searches a flame graph. Names are only ever read and written as text.
'use strict';
const svg = document.documentElement;
const [margin, heading, rowHeight, widthSeen, rowsSpare, inset, columnWidth] =
	svg.dataset.sizes.split(' ').map(Number);
const fullWidth = svg.width.baseVal.value;

// In the order of a walk: each frame comes before those that stand on it.
const frames = [...svg.querySelectorAll('g')].map(group => {
	const rect = group.querySelector('rect'), title = group.firstChild.textContent;
	const [depth, start, weight] = rect.dataset.at.split(' ').map(Number);

	return { group, rect, depth, start, weight, name: title.slice(0, title.lastIndexOf(' (')) };
});
let focus = frames[0], sought = '';

function set(element, attributes) {
	for (const name in attributes)
		element.setAttribute(name, attributes[name]);
	return element;
}

function textAdd(parent, attributes) {
	const text = document.createElementNS(svg.namespaceURI, 'text');

	return parent.appendChild(set(text, attributes));
}

function holds(outer, inner) {
	return inner.depth >= outer.depth && inner.start >= outer.start &&
	       inner.start < outer.start + outer.weight;
}

// From U+1100 on, a character may be wide.
function fitted(name, columns) {
	const width = text => [...text].reduce((sum, c) => sum + (c < '\u1100' ? 1 : 2), 0);

	if (width(name) <= columns)
		return name;
	const kept = columns < 4 ? [] : [...name].slice(0, columns - 2);
	while (width(kept) > Math.max(columns - 2, 0))
		kept.pop();
	return kept.length ? kept.join('') + '..' : '';
}

function place(frame, x, y, width) {
	const label = fitted(frame.name, Math.floor((width - 2 * inset) / columnWidth));

	set(frame.rect, { x, y, width });
	frame.group.querySelector('text')?.remove();
	if (label)
		textAdd(frame.group, { x: x + inset, y: y + 12 }).textContent = label;
}

function draw() {
	const scale = (fullWidth - 2 * margin) / focus.weight;
	let deepest = 0, seen = 0;

	for (const frame of frames.filter(frame => holds(focus, frame))) {
		deepest = Math.max(deepest, frame.depth);
		if (frame.weight * scale >= widthSeen || frame.found)
			seen = Math.max(seen, frame.depth);
	}
	const top = Math.min(deepest, seen + rowsSpare);
	const height = heading + (top + 1) * rowHeight + margin;

	for (const frame of frames) {
		const isBelow = frame !== focus && holds(frame, focus);
		const isShown = isBelow || (holds(focus, frame) && frame.depth <= top);
		const y = heading + (top - frame.depth) * rowHeight;

		set(frame.group, { display: isShown ? 'inline' : 'none' });
		frame.group.classList.toggle('below', isBelow);
		if (isBelow)
			place(frame, margin, y, fullWidth - 2 * margin);
		else if (isShown)
			place(frame, margin + (frame.start - focus.start) * scale, y,
			      frame.weight * scale);
	}
	set(svg, { height, viewBox: `0 0 ${fullWidth} ${height}` });
}

function search(text) {
	let weight = 0, end = 0;

	sought = text;
	for (const frame of frames) {
		frame.found = text !== '' && frame.depth > 0 &&
			      frame.name.toLowerCase().includes(text.toLowerCase());
		frame.group.classList.toggle('found', frame.found);
		// One that stands on another match is counted with that.
		if (frame.found && frame.start >= end) {
			weight += frame.weight;
			end = frame.start + frame.weight;
		}
	}
	button.textContent = text ?
		`${fitted(text, 30)}: ${(100 * weight / frames[0].weight).toFixed(2)}%` :
		'click to zoom, / to search, Esc to reset';
	draw();
}

function ask() {
	search(prompt('Find the frames whose names contain:', sought) ?? sought);
}

const button = textAdd(svg, { x: fullWidth - 238, y: 23, 'text-anchor': 'end', fill: '#555',
			      cursor: 'pointer' });
button.addEventListener('click', ask);
for (const frame of frames) {
	set(frame.group, { cursor: 'pointer' }).addEventListener('click', () => {
		focus = frame;
		draw();
	});
}
addEventListener('keydown', event => {
	if (event.key === '/') {
		event.preventDefault();
		ask();
	} else if (event.key === 'Escape') {
		focus = frames[0];
		search('');
	}
});
search('');
