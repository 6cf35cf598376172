FROM python:3.11-slim AS build
RUN python -m venv /opt/crosswire
COPY . /source
RUN /opt/crosswire/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/crosswire /opt/crosswire
ENV PATH=/opt/crosswire/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --create-home crosswire
USER 10001
WORKDIR /home/crosswire
ENTRYPOINT ["crosswire"]
CMD ["worker"]
