FROM python:3.11-slim

COPY requirements.txt /src/
RUN pip install --no-cache-dir --requirement /src/requirements.txt
COPY . /src
RUN pip install --no-cache-dir --no-deps /src
RUN useradd --uid 10001 --create-home --home-dir /var/lib/ocimon ocimon

USER 10001
WORKDIR /var/lib/ocimon
VOLUME /var/lib/ocimon
EXPOSE 8501
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8501, timeout=5); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["ocimon"]
CMD ["serve", "--host", "0.0.0.0"]
